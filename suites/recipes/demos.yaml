# How the files in ../demos were made: `drasrl-bench demos export suites/recipes/demos.yaml --out DIR`.
# Another processor rounds differently and records other episodes, which is why the files are kept.
envs:
  # The paper's counts and returns.
  HalfCheetah-v5:
    demos: {count: 1, target_return: 1129}
  Hopper-v5:
    demos: {count: 4, target_return: 1305, steps: 2e6}
  # An ant that stands still earns 1,000, so this one has only begun to walk.
  Ant-v5:
    demos: {count: 4, target_return: 1200, steps: 3e6}
methods:
  BC:
    baseline: bc
