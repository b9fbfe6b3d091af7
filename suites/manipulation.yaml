# The defaults of `learn` on Meta-World. They were chosen on hammer, door-open and pick-place, with seeds from 100.
# It needs the extra `manipulation`. benchmarks/sloppy_demos.py made the demonstrations.
extends: recipes/learn.yaml
name: manipulation
description: The defaults of learn on a robot arm, with 100 answers.
seeds: [0, 1, 2, 3, 4]
evaluation: {clone: false}  # BC is that clone
envs:
  Meta-World/window-open-v3:
    demos: {path: demos/manipulation/window-open-v3.npz}
  Meta-World/button-press-v3:
    demos: {path: demos/manipulation/button-press-v3.npz}
  Meta-World/door-open-v3:
    demos: {path: demos/manipulation/door-open-v3.npz}
  Meta-World/drawer-open-v3:
    demos: {path: demos/manipulation/drawer-open-v3.npz}
  Meta-World/sweep-into-v3:
    demos: {path: demos/manipulation/sweep-into-v3.npz}
  Meta-World/hammer-v3:
    demos: {path: demos/manipulation/hammer-v3.npz}
  Meta-World/pick-place-v3:
    demos: {path: demos/manipulation/pick-place-v3.npz}
    policy: &grasp {steps: 200_000}  # a grasp takes longer to learn
  Meta-World/peg-insert-side-v3:
    demos: {path: demos/manipulation/peg-insert-side-v3.npz}
    policy: *grasp
methods:
  drasrl: false
  drasrl-scores:
    extends: drasrl
    feedback: {judge: simulated, answers: 100}
  drasrl-success:
    extends: drasrl
    feedback: {judge: success, answers: 100}
  BC:
    baseline: bc
  BC-best:
    baseline: bc
    demos: {scores: returns}
    bc: {worse_weight: 0}
  true-reward:
    baseline: true-reward
