# The paper's six games at a CPU's budget: a twenty-fifth of its RL, small networks, and a start from the clone.
extends: recipes/atari.yaml
name: atari-small
description: Its policies are small, and start from the clone.
headline: published
seeds: [0, 1, 2]
envs:
  # benchmarks/atari_games.py made these files. The reward's settings are the paper's for each game.
  ALE/BeamRider-v5:
    demos: {path: demos/atari/BeamRider-v5.npz}
    unseen: {path: demos/atari/BeamRider-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 0.1}
  ALE/Breakout-v5:
    demos: {path: demos/atari/Breakout-v5.npz}
    unseen: {path: demos/atari/Breakout-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 1}
  ALE/Pong-v5:
    demos: {path: demos/atari/Pong-v5.npz}
    unseen: {path: demos/atari/Pong-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 1}
  ALE/Qbert-v5:
    demos: {path: demos/atari/Qbert-v5.npz}
    unseen: {path: demos/atari/Qbert-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 1}
  ALE/Seaquest-v5:
    demos: {path: demos/atari/Seaquest-v5.npz}
    unseen: {path: demos/atari/Seaquest-v5-unseen.npz}
    reward: {rank_weight: 0.01, temperature: 1}
  ALE/SpaceInvaders-v5:
    demos: {path: demos/atari/SpaceInvaders-v5.npz}
    unseen: {path: demos/atari/SpaceInvaders-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 0.1}
methods:
  DRASRL-progress:
    reward: {learner: progress}
  BC:
    baseline: bc
  constant-reward:
    baseline: constant-reward
