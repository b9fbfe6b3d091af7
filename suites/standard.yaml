# What a new learner is measured on: ten seeds, each with demonstrations of its own, and no part of the true reward.
name: standard
description: Each seed has its own demonstrations, and no method is given the control cost.
headline: true
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
demos: {per_seed: true}
shaping: {control_cost: 0}
policy: {steps: 2e6}
envs:
  # The paper's counts and returns.
  HalfCheetah-v5:
    demos: {count: 1, target_return: 1129}
  Hopper-v5:
    demos: {count: 4, target_return: 1305, steps: 2e6}
    unseen: {steps: 2e6}
# Each learner has the best of its draws in standard-tuning.yaml.
methods:
  DRASRL:
    reward: {learner: drasrl, standardize: false, actions: true, learning_rate: 6.23e-5}
  DRASRL-w/o-CL:
    reward: {learner: drasrl, contrastive: false, standardize: false, actions: false, learning_rate: 2.74e-4}
  D-REX:
    reward: {learner: drex, standardize: false, actions: true, learning_rate: 6.23e-5}
  SSRR:
    reward: {learner: ssrr, standardize: false, actions: true, learning_rate: 6.23e-5}
  GAIL:
    reward: {learner: gail, standardize: true, actions: false, learning_rate: 3.21e-4}
  BC:
    baseline: bc
  true-reward:
    baseline: true-reward
