# Where atari-small's settings are tried. Space Invaders is kept out of the choice.
extends: atari-small.yaml
name: atari-tuning
seeds: [100]
unseen: false
policy: {steps: 1.5e6}
envs:
  ALE/SpaceInvaders-v5: false
