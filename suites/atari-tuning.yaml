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
