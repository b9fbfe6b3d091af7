# The settings that `drasrl-bench learn` starts from. It adds the environment and the method.
unseen: {enabled: false}
policy: {steps: 1e6}
