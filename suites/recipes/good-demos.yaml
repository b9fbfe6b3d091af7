# How the files in ../demos/good were made: `drasrl-bench demos export suites/recipes/good-demos.yaml --out DIR`.
demos: {count: 4, steps: 2e6, tolerance: 0.04}
envs:
  HalfCheetah-v5:
    demos: {target_return: 4300}
  Hopper-v5:
    demos: {target_return: 2800}
methods:
  BC:
    baseline: bc
