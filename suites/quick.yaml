# A first result in minutes: HalfCheetah, one seed, a tenth of the paper's RL.
name: quick
description: A first comparison, in minutes.
seeds: [0]
# From random weights, a cheetah now and then learns to scoot on its back, which one seed cannot average out.
policy: {steps: 1e6, init: bc}
unseen: {steps: 600_000}
quality: {embedding: 200}
envs:
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
methods:
  DRASRL:
    reward: {learner: drasrl}
  DRASRL-w/o-CL:
    reward: {learner: drasrl, contrastive: false}
  D-REX:
    # A third of its authors' updates, which is still several times DRASRL's computing time. paper.yaml has them all.
    reward: {learner: drex, updates: 1000}
  BC:
    baseline: bc
