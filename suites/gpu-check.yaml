# One short job of a real game from its demonstrations to its evaluation. `tox -e gpu` runs it.
extends: recipes/atari.yaml
name: gpu-check
seeds: [0]
ranked: {episodes: 3}
policy: {steps: 60_000}
evaluation: {episodes: 8}
unseen: false
envs:
  ALE/Qbert-v5:
    demos: {path: demos/atari/Qbert-v5.npz}
methods: {DRASRL-w/o-CL: false, D-REX: false}
