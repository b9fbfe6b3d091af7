# Our own recipe for locomotion, at a fifth of the paper's RL. It was chosen on HalfCheetah and Hopper, with seeds from
# 100 and other demonstrations. The reward model is the paper's.
name: best
seeds: [0, 1, 2]
unseen: false
ranked: {episodes: 20}
# Running statistics follow the policy, so that the zero point moves as it improves. These stay put.
shaping: {normalize: ranked}
policy:
  steps: 2e6
  # Start from the clone, and stay near it.
  init: bc
  log_std: -1
  # Learn more from each step. A lower gamma suits HalfCheetah, but makes Hopper sprint and fall; a lower λ suits both.
  epochs: 10
  minibatch: 500
  gae_lambda: 0.85
envs:
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
  Hopper-v5:
    demos: {path: demos/Hopper-v5.npz}
  Ant-v5:
    demos: {path: demos/Ant-v5.npz}
methods:
  DRASRL-best:
    reward: {learner: drasrl}
  # Against standing still. It was chosen on Ant too.
  DRASRL-best-held:
    reward: {learner: drasrl}
    ranked: {held_episodes: 20}
  BC:
    baseline: bc
