# How steady our PPO is: Hopper's true reward, on which plain PPO now and then collapses, with ten seeds.
name: ppo
description: Our PPO on Hopper's true reward.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
policy: {steps: 2e6}
envs:
  Hopper-v5:
    demos: {path: demos/Hopper-v5.npz}
methods:
  true-reward:
    baseline: true-reward
