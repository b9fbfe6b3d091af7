# What each part of the recipe of `manipulation` is worth, on the tasks that it was chosen on.
extends: manipulation.yaml
name: ablations
description: Fewer answers on a robot arm, and its recipe without one part.
seeds: [0, 1, 2]
envs:
  Meta-World/window-open-v3: false
  Meta-World/button-press-v3: false
  Meta-World/drawer-open-v3: false
  Meta-World/sweep-into-v3: false
  Meta-World/peg-insert-side-v3: false
methods:
  drasrl-scores:
    only: [Meta-World/door-open-v3, Meta-World/hammer-v3]
    sweep: {feedback.answers: [20, 40]}
  drasrl-success:
    only: [Meta-World/door-open-v3, Meta-World/hammer-v3]
    sweep: {reward.later_weight: [0]}
  drasrl-ranking:
    only: [Meta-World/door-open-v3, Meta-World/hammer-v3]
    reward:
      {standardize: whiten, weight_decay: 0, learning_rate: 1e-3, iterations: 60, context: 1, actions: false,
       keep_ranking: true, later_weight: 10}
    feedback: {judge: simulated, answers: 100}
  true-reward:
    only: [Meta-World/pick-place-v3]
    sweep: {policy.whiten: [false]}
  BC: false
  BC-best: false
