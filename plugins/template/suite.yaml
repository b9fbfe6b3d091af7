# The bundled suite `quick`, with one more method. It keeps that name, so what `run quick` made is not run again.
extends: quick
name: quick
plugins: [my_learner.py]
methods:
  "my-learner":
    reward: {learner: "my-learner"}
