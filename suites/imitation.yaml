# GAIL and AIRL, which set out to match their demonstrations, on good ones. RL starts from random weights.
name: imitation
description: GAIL and AIRL on good demonstrations.
seeds: [0, 1, 2]
policy: {steps: 2e6}
# Neither method learns from noisy episodes: here they serve the correlations alone.
ranked: {episodes: 2}
unseen: {enabled: false}
shaping: {control_cost: 0}
envs:
  # recipes/good-demos.yaml made these two files.
  HalfCheetah-v5:
    demos: {path: demos/good/HalfCheetah-v5.npz}
  Hopper-v5:
    demos: {path: demos/good/Hopper-v5.npz}
methods:
  gail:
    reward: {learner: gail}
  airl:
    reward: {learner: airl}
  BC:
    baseline: bc
