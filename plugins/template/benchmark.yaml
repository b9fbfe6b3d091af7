# Your learner alone, under the conditions of the bundled suite `standard`. `--against` adds the other methods.
extends: standard
name: standard
plugins: [my_learner.py]
methods:
  "my-learner":
    reward: {learner: "my-learner"}
  DRASRL: false
  DRASRL-w/o-CL: false
  D-REX: false
  SSRR: false
  GAIL: false
  BC: false
  true-reward: false
