# Equal care for `standard`: each learner has the same draws, on a seed and demonstrations that are not reported.
# A learning rate is drawn from a third of the learner's default to ten times it.
extends: standard.yaml
name: standard-tuning
seeds: [100]
unseen: {enabled: false}
envs:
  Hopper-v5: false  # held out of the choice
methods:
  DRASRL:
    sweep: &draws
      draws: 4
      reward.standardize: [false, true]
      reward.actions: [false, true]
      reward.learning_rate: {log: [3e-5, 1e-3]}
  DRASRL-w/o-CL:
    sweep: *draws
  D-REX:
    sweep: *draws
  SSRR:
    sweep: *draws
  GAIL:
    sweep:
      <<: *draws
      reward.learning_rate: {log: [3e-4, 1e-2]}
  BC: false
  true-reward: false
