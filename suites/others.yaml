# What `quick` leaves out: SSRR, Stable-Baselines3's PPO, and RL that does not start from the clone.
extends: quick.yaml
name: others
description: SSRR, Stable-Baselines3's PPO, and RL from random weights.
policy: {steps: 400_000}
quality: {embedding: 0}
envs:
  HalfCheetah-v5:
    demos: {path: null, count: 1, target_return: 1129}
methods:
  DRASRL: false
  DRASRL-w/o-CL: false
  D-REX: false
  BC: false
  SSRR:
    reward: {learner: ssrr}
  DRASRL on sb3-ppo:
    reward: {learner: drasrl}
    policy: {backend: sb3-ppo}
  DRASRL from random weights:
    reward: {learner: drasrl}
    policy: {init: random}
