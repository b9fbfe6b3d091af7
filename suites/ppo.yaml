# How steady our PPO is, on the true reward, beside plain PPO: one discount throughout, and no floor on the noise.
name: ppo
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
policy: {steps: 2e6}
envs:
  Hopper-v5:
    demos: {path: demos/Hopper-v5.npz}
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
methods:
  true-reward:
    baseline: true-reward
  plain-ppo:
    baseline: true-reward
    only: [HalfCheetah-v5]
    policy: {foresight: [1, 1], least_log_std: null}
