# Where atari-small's settings are tried. Space Invaders is kept out of the choice.
extends: atari-small.yaml
name: atari-tuning
seeds: [100]
unseen: false
envs:
  ALE/SpaceInvaders-v5: false
methods:
  DRASRL:
    policy: {steps: 1e6}
  progress-1M:
    reward: {learner: progress}
    policy: {steps: 1e6}
  progress-1M-gentle:
    reward: {learner: progress}
    policy: {steps: 1e6, learning_rate: 5e-4, epochs: 3}
  # Can any reward beat a constant one on Breakout in 2M steps? Run these with --env ALE/Breakout-v5.
  true-reward:
    baseline: true-reward
  progress-alive:
    reward: {learner: progress}
    shaping: {offset: 0.03}  # a step alive earns as much again as a ranked step's mean rise
  progress-4-epochs:
    reward: {learner: progress}
    policy: {epochs: 4, minibatch: 512}
