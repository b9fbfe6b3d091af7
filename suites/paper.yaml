# The paper's Tables 1, 2, 3 and 5. It is days of GPU time: see `--dry-run`, and choose with --env and --set.
name: paper
headline: published
seeds: [0, 1, 2]
policy: {steps: 1e7}
quality: {embedding: 200}
envs:
  # recipes/demos.yaml made these two files. To record others, set demos.path to null and give a demos.target_return.
  HalfCheetah-v5:
    demos: {path: demos/HalfCheetah-v5.npz}
  Hopper-v5:
    demos: {path: demos/Hopper-v5.npz}
    unseen: {steps: 2e6}
  # benchmarks/atari_games.py made these files.
  # The paper says "50M frames"; D-REX's code, which it follows, runs 50M steps.
  ALE/BeamRider-v5:
    demos: {path: demos/atari/BeamRider-v5.npz}
    unseen: {path: demos/atari/BeamRider-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 0.1}
    policy: &atari {steps: 5e7}
  ALE/Breakout-v5:
    demos: {path: demos/atari/Breakout-v5.npz}
    unseen: {path: demos/atari/Breakout-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 1}
    policy: *atari
  ALE/Pong-v5:
    demos: {path: demos/atari/Pong-v5.npz}
    unseen: {path: demos/atari/Pong-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 1}
    policy: *atari
  ALE/Qbert-v5:
    demos: {path: demos/atari/Qbert-v5.npz}
    unseen: {path: demos/atari/Qbert-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 1}
    policy: *atari
  ALE/Seaquest-v5:
    demos: {path: demos/atari/Seaquest-v5.npz}
    unseen: {path: demos/atari/Seaquest-v5-unseen.npz}
    reward: {rank_weight: 0.01, temperature: 1}
    policy: *atari
  ALE/SpaceInvaders-v5:
    demos: {path: demos/atari/SpaceInvaders-v5.npz}
    unseen: {path: demos/atari/SpaceInvaders-v5-unseen.npz}
    reward: {rank_weight: 0.1, temperature: 0.1}
    policy: *atari
methods:
  DRASRL:
    reward: {learner: drasrl}
  DRASRL-w/o-CL:
    reward: {learner: drasrl, contrastive: false}
  SSRR:
    reward: {learner: ssrr}
    only: [HalfCheetah-v5, Hopper-v5]
  D-REX:
    reward: {learner: drex}
  BC:
    baseline: bc
  true-reward:
    baseline: true-reward
    only: [HalfCheetah-v5, Hopper-v5]
  constant-reward:
    baseline: constant-reward
    # Wherever an episode can end early, staying alive earns something without any learned reward.
    only: [Hopper-v5, ALE/BeamRider-v5, ALE/Breakout-v5, ALE/Pong-v5, ALE/Qbert-v5, ALE/Seaquest-v5, ALE/SpaceInvaders-v5]
