# The paper's methods on Atari, with small networks that a CPU can train. Extend it, and add games with their demonstrations.
bc: {encoder: small, updates: 8000, batch_size: 128, learning_rate: 5e-4}
demonstrator: &ppo
  {encoder: small, envs: 32, horizon: 32, minibatch: 256, epochs: 2, learning_rate: 1e-3, clip: 0.2}
policy:
  <<: *ppo
  steps: 2e6
  init: bc  # from random weights, PPO can spend much of this budget before it finds Breakout's ball
  normalize_rewards: true
  # D-REX's PPO narrows its clip and holds its critic back, for runs 25 times as long as these.
  anneal_clip: false
  clip_value: false
  value_weight: 0.5
methods:
  DRASRL:
    reward: {learner: drasrl}
  DRASRL-w/o-CL:
    reward: {learner: drasrl, contrastive: false}
  D-REX:
    # As many pairs as one pass of its authors' code, in larger batches.
    reward: {learner: drex, updates: 5000, batch_size: 8, learning_rate: 5e-5}
