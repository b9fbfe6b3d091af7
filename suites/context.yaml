# The paper's Table 4: DRASRL with windows of 1, 5 and 10 steps.
extends: paper.yaml
name: context
description: DRASRL with windows of 1, 5 and 10 steps.
headline: published
envs:
  Hopper-v5: false
  ALE/BeamRider-v5: false
  ALE/Breakout-v5: false
  ALE/Pong-v5: false
  ALE/Qbert-v5: false
  ALE/Seaquest-v5: false
methods:
  DRASRL: false
  DRASRL-w/o-CL: false
  SSRR: false
  D-REX: false
  BC: false
  true-reward: false
  constant-reward: false
  DRASRL-K1:
    reward: {learner: drasrl, context: 1}
  DRASRL-K5:
    reward: {learner: drasrl, context: 5}
  DRASRL-K10:
    reward: {learner: drasrl, context: 10}
