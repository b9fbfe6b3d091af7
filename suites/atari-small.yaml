# One real game at a budget that a CPU allows: about two core-hours. Every method gets the same reductions.
name: atari-small
seeds: [0]
demos: {count: 10, steps: 1e6}
demonstrator: &ppo {encoder: small, envs: 16, horizon: 64, minibatch: 128, epochs: 2, learning_rate: 7e-4, clip: 0.2}
bc: {encoder: small}
policy:
  <<: *ppo
  steps: 1e6
unseen: {init: demonstrator, steps: 100_000}
quality: {embedding: 200}
envs:
  ALE/SpaceInvaders-v5:
methods:
  # The two learners are cut to about the same number of frames: 360,000.
  DRASRL:
    reward: {learner: drasrl, temperature: 0.1, batch_size: 8, queue: 2}
  D-REX:
    reward: {learner: drex, updates: 6000, learning_rate: 1e-4}
  BC:
    baseline: bc
