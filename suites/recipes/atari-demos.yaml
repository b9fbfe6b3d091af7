# How the files in ../demos/atari were made: `drasrl-bench demos export suites/recipes/atari-demos.yaml --out DIR`.
# Every game has the same budget. The unseen games come from 100,000 more steps of the demonstrator's training.
demos: {count: 10, steps: 600_000}
demonstrator: {encoder: small, envs: 32, horizon: 32, minibatch: 256, epochs: 2, learning_rate: 1e-3, clip: 0.2}
unseen: {init: demonstrator, steps: 100_000, checkpoints: 3, episodes: 10}
envs:
  ALE/Qbert-v5:
  ALE/Breakout-v5:
  ALE/SpaceInvaders-v5:
methods:
  BC:
    baseline: bc
