# Three games, with the same settings on each. The rewards' were chosen on Qbert and Breakout, with seeds from 100.
extends: recipes/atari.yaml
name: atari-small
description: Its networks are small, and DRASRL and D-REX add a loss of ours on the order of time.
headline: published
seeds: [0, 1, 2]
unseen: {steps: 800_000, checkpoints: 4, episodes: 10}
envs:
  # recipes/atari-demos.yaml made these files.
  ALE/Qbert-v5:
    demos: {path: demos/atari/Qbert-v5.npz}
  ALE/Breakout-v5:
    demos: {path: demos/atari/Breakout-v5.npz}
  ALE/SpaceInvaders-v5:
    demos: {path: demos/atari/SpaceInvaders-v5.npz}
methods:
  BC:
    baseline: bc
  constant-reward:
    baseline: constant-reward
