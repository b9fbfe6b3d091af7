# Rewards for progress, and small networks that a CPU can train. Extend it, and add games with their demonstrations.
bc: {encoder: small, updates: 2000, batch_size: 128, learning_rate: 5e-4}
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
    reward:
      {learner: drasrl, rise_window: 100, order_weight: 100, context: 2, actions: false, learning_rate: 5e-4, batch_size: 8, queue: 4}
  D-REX:
    reward: {learner: drex, rise_window: 100, order_weight: 100, updates: 1000, batch_size: 2, learning_rate: 5e-4}
  progress:
    reward: {learner: progress}
