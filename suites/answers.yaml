# How return grows with the number of a simulated judge's answers. `tasks` has the same runs with none and with 100.
extends: recipes/learn.yaml
name: answers
description: How return grows with 10, 30 and 60 answers of a simulated judge.
seeds: [0, 1, 2]
demonstrator: {learning_rate: 3e-4}
envs:
  Pendulum-v1:
    demos: {target_return: -820, tolerance: 0.15}
  Reacher-v5:
    demos: {target_return: -28, tolerance: 0.15}
methods:
  drasrl:
    feedback: {judge: simulated}
    sweep:
      feedback.answers: [10, 30, 60]
