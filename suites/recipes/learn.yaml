# The settings that `drasrl-bench learn` starts from. It adds the environment, and keeps the method of the chosen learner.
unseen: {enabled: false}
action_chunk: auto
bc: {worse_weight: 0.1}
# Near the clone, RL is less apt to find states that the reward has never seen.
policy: {backend: auto, steps: auto, init: bc, log_std: -1}
# With no scores and no judge, the noise ranking may point the wrong way. These keep the policy from following it far.
caution: {doubt: auto, tether: auto}
# What is scored is what `load_policy` does: the most likely action. The verdict needs the clone scored alike.
evaluation: {deterministic: true, episodes: 50, clone: true}
methods:
  drasrl:
    # The paper's weight decay leaves the reward nearly linear, which suits "faster is better". `auto` looks for that.
    # Continuous actions show it the effort spent; a discrete one that it favours would just be repeated.
    # A few answers fit many rewards. Their strong decay picks a simple one, whose peak is where the answers put it.
    vectors:
      reward:
        standardize: true
        weight_decay: auto
        learning_rate: 1e-3
        iterations: 60
        actions: continuous
        judged_decay: 3
    # A critic sees one step, so a reward of five is noise to it. Without actions, a few answers have less to overfit.
    # Once those are fitted, only the noise ranking would still move the reward, and on a robot arm it misleads.
    off_policy:
      reward:
        standardize: whiten
        weight_decay: 0
        context: 1
        actions: false
        keep_ranking: false
        later_weight: 10
        judged_decay: 0.1
