# Both families through every stage in about two minutes. It shows that they run; its figures mean nothing.
name: smoke
seeds: [0]
demos: {count: 2}
bc: {updates: 50}
ranked: {noise_levels: [0, 0.5, 1], episodes: 2, idle_episodes: 1}
reward: {iterations: 3, batch_size: 4, queue: 2, pairs: 50, updates: 10}
evaluation: {episodes: 2}
unseen: {checkpoints: 2, episodes: 1}
quality: {embedding: 10}
envs:
  Hopper-v5:
    demos: {steps: 20_000}
    policy: {steps: 20_000}
    unseen: {steps: 8000}
  ALE/SpaceInvaders-v5:
    kwargs: {max_episode_steps: 150}
    demos: {steps: 1024}
    demonstrator: {encoder: small, epochs: 1}
    bc: {encoder: small}
    policy: {steps: 1024, encoder: small, epochs: 1}
    unseen: {steps: 1024}
methods:
  DRASRL:
    reward: {learner: drasrl}
  D-REX:
    reward: {learner: drex}
  BC:
    baseline: bc
