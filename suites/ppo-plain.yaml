# What steadying PPO costs where nothing falls. Plain PPO has one discount throughout, and no floor on the noise.
name: ppo-plain
description: Our PPO beside plain PPO, on HalfCheetah.
seeds: [0, 1, 2, 3, 4]
policy: {steps: 2e6}
envs:
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
methods:
  true-reward:
    baseline: true-reward
  plain-ppo:
    baseline: true-reward
    policy: {foresight: [1, 1], least_log_std: null}
