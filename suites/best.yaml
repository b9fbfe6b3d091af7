# Our own recipe for locomotion, at a fifth of the paper's RL. docs/methods.md has the reason for each departure.
# It was chosen on HalfCheetah, Hopper and Ant, with seeds from 100. Walker2d had no part in the choice.
name: best
description: Our own recipe for four locomotion tasks.
seeds: [0, 1, 2, 3, 4]
unseen: false
demos: {per_seed: true}
demonstrator: {hide_sparse: true}
ranked: {held_episodes: 20}
shaping: {normalize: ranked, offset: 2.5}  # staying up must be worth more than a last sprint
policy:
  steps: 2e6
  init: bc
  log_std: -1.2  # much noise would break the clone's gait
  hide_sparse: true
  hidden: [128, 128]
  foresight: [0.25, 4]  # a short horizon learns a fast gait soonest, and a long one then learns not to fall
  gae_lambda: 0.85
  # More and smaller updates learn more from each step, at a cost in time.
  horizon: 64
  epochs: 10
  minibatch: 512
  learning_rate: 5e-4
envs:
  HalfCheetah-v5:
    demos: {count: 1, target_return: 1200}
  Hopper-v5:
    demos: {count: 4, target_return: 1200, steps: 2e6}
  Ant-v5:
    demos: {count: 4, target_return: 1200, steps: 3e6}
  Walker2d-v5:
    demos: {count: 4, target_return: 1200, steps: 2e6}
methods:
  D-REX-linear:
    # On DRASRL's reward, an ant may stand still, or thrash on its back.
    reward: {learner: drex, members: 1, hidden: [], weight_penalty: 300, learning_rate: 3e-4}
  BC:
    baseline: bc
