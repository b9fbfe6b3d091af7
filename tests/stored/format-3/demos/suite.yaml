name: stored
headline: true
description: What format 3 adds.
bc: {updates: 30, hidden: [8]}
ranked: {noise_levels: [0, 0.5, 1], episodes: 2, idle_episodes: 1}
reward: {iterations: 3, batch_size: 4, queue: 2, width: 8}
policy: {envs: 4, horizon: 32, minibatch: 64, epochs: 2, hidden: [8], steps: 512}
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
  cautious:
    caution: {doubt: 1, tether: 6}
    only: [discrete]
  sac:
    reward: {output_projection: true}
    shaping: {offset: -2}
    policy: {backend: sac, batch_size: 16, warm_up_steps: 64, warm_up_updates: 8}
    only: [continuous]
  chunks:
    bc: {action_chunk: 4, members: 2, updates: 30}
    reward: {standardize: whiten}
    policy: {backend: sac, init: bc, batch_size: 16, warm_up_steps: 64, warm_up_updates: 8}
    only: [continuous]
