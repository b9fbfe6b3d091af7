# How the gain depends on the demonstrations: `quick`'s DRASRL, from one poor, middling or good episode.
extends: quick.yaml
name: levels
description: DRASRL from poor, middling and good demonstrations.
seeds: [0, 1, 2]
unseen: {enabled: false}
quality: {embedding: 0}
envs:
  HalfCheetah-v5: false
  poor:
    id: HalfCheetah-v5
    demos: {count: 1, target_return: 400, tolerance: 0.1}
  middling:
    id: HalfCheetah-v5
    demos: {path: demos/HalfCheetah-v5.npz}
  good:
    id: HalfCheetah-v5
    demos: {count: 1, target_return: 3600}
methods:
  DRASRL-w/o-CL: false
  D-REX: false
