# The built-in plugins that `quick` leaves out, on its demonstrations: SSRR, and Stable-Baselines3's PPO.
extends: quick.yaml
name: others
policy: {steps: 400_000}
quality: {embedding: 0}
methods:
  DRASRL: false
  DRASRL-w/o-CL: false
  D-REX: false
  BC: false
  SSRR:
    reward: {learner: ssrr}
  DRASRL on sb3-ppo:
    reward: {learner: drasrl}
    policy: {backend: sb3-ppo}
