# What each part of the recipe of `manipulation` is worth, on the tasks that it was chosen on.
extends: manipulation.yaml
name: ablations
description: Other numbers of answers on a robot arm, and its recipe without one part.
seeds: [0, 1, 2]
envs:
  Meta-World/window-open-v3: false
  Meta-World/button-press-v3: false
  Meta-World/drawer-open-v3: false
  Meta-World/sweep-into-v3: false
  Meta-World/peg-insert-side-v3: false
methods:
  drasrl-300:
    extends: drasrl-scores
    only: [Meta-World/pick-place-v3]
    feedback: {answers: 300}
  drasrl-ranking:
    extends: drasrl-scores
    only: &two [Meta-World/door-open-v3, Meta-World/hammer-v3]
    reward: {keep_ranking: true}
  drasrl-scores:
    only: *two
    sweep: {feedback.answers: [20, 40]}
  drasrl-success:
    only: *two
    sweep: {reward.later_weight: [0]}
  true-reward:
    only: [Meta-World/pick-place-v3]
    sweep: {policy.whiten: [false]}
  BC: false
  BC-best: false
