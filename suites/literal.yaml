# What each addition to the paper is worth: DRASRL with them all, without each, and with none, at a fifth of its RL.
name: literal
description: DRASRL with and without each of our additions.
seeds: [0, 1, 2]
policy: {steps: 2e6}
envs:
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
  Hopper-v5:
    demos: {path: demos/Hopper-v5.npz}
    unseen: {steps: 2e6}
methods:
  all additions:
    reward: {learner: drasrl}
  no idle episodes:
    ranked: {idle_episodes: 0}
  no offset:
    shaping: {offset: 0}
    only: [Hopper-v5]  # where no episode ends early, the rule adds nothing anyway
  no unit features:
    reward: {unit_features: false}
  no normalised labels:
    reward: {normalize_labels: false}
  no additions:
    ranked: {idle_episodes: 0}
    shaping: {offset: 0}
    reward: {unit_features: false, normalize_labels: false}
