# The defaults of `learn` on eight unlike tasks. docs/results.md says which had a part in choosing them.
# LunarLander needs: pip install "gymnasium[box2d]"
extends: recipes/learn.yaml
name: tasks
description: The defaults of learn, with and without answers.
seeds: [0, 1, 2, 3, 4]
demonstrator: {learning_rate: 3e-4}  # slow enough not to pass its target between two checks
envs:
  Walker2d-v5:
    demos: {target_return: 1200}
    demonstrator: {learning_rate: 1e-3}
  Pendulum-v1:
    demos: {target_return: -820, tolerance: 0.15}
  Acrobot-v1:
    demos: {target_return: -340, tolerance: 0.2}
  Reacher-v5:
    demos: {target_return: -28, tolerance: 0.15}
  LunarLander-v3:
    demos: {target_return: -20, tolerance: 0.2}
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
  Ant-v5:
    demos: {path: demos/Ant-v5.npz}
  Puck-v0:
    id: drasrl_bench.envs.goal:Puck-v0
    demos: {target_return: -45, tolerance: 0.2}
methods:
  drasrl-feedback:
    extends: drasrl
    feedback: {judge: simulated, answers: 100}
  BC:
    baseline: bc
  true-reward:
    baseline: true-reward
  constant-reward:
    baseline: constant-reward
    only: [Walker2d-v5]  # where staying up earns something without any learned reward
  drasrl-sloppy:
    extends: drasrl-feedback
    feedback: {error: 0.3}
