# One job of a real game through every stage, on many emulators at once. `tox -e gpu` runs it.
extends: atari-small.yaml
name: gpu-check
seeds: [0]
policy: {steps: 300_000, envs: 128, horizon: 32, minibatch: 512, epochs: 4}
unseen: false
envs: {ALE/Breakout-v5: false, ALE/SpaceInvaders-v5: false}
methods: {D-REX: false, progress: false, BC: false, constant-reward: false}
