name: stored
seeds: [0]
demonstrator:
  envs: 4
  horizon: 32
  minibatch: 64
  epochs: 2
  hidden: [8]
bc:
  updates: 30
  hidden: [8]
ranked:
  noise_levels: [0, 0.5, 1]
  episodes: 2
  idle_episodes: 1
policy:
  envs: 4
  horizon: 32
  minibatch: 64
  epochs: 2
  hidden: [8]
  steps: 512
evaluation: {episodes: 2}
unseen: {enabled: false}
envs:
  continuous:
    id: drasrl_bench.envs.toy:Cart-v0
    demos: {path: continuous.npz}
  discrete:
    id: drasrl_bench.envs.toy:Cart-v0
    kwargs: {discrete: true}
    demos: {path: discrete.npz}
methods:
  drasrl:
    reward: {learner: drasrl, iterations: 3, batch_size: 4, queue: 2, width: 8, actions: true,
      standardize: true}
  drex:
    reward:
      learner: drex
      updates: 5
      pairs: 20
      hidden: [8]
    policy: {backend: sb3-ppo}
  ssrr:
    reward:
      learner: ssrr
      airl_steps: 4000
      episodes: 1
      snippets: 20
      updates: 5
      hidden: [8]
    policy: {backend: sb3-sac, steps: 200, learning_starts: 100, batch_size: 16, envs: 1}
    only: [continuous]
  gail:
    reward: {learner: gail, hidden: [8]}
  airl:
    reward: {learner: airl, hidden: [8]}
    only: [discrete]
  trex:
    reward: {learner: trex, hidden: [8], members: 2, judged_updates: 5}
    feedback: {judge: simulated, answers: 6, rounds: 2}
    only: [continuous]
  progress:
    reward: {learner: progress, updates: 5, rise_window: 4}
    only: [discrete]
  bc: {baseline: bc}
