"""A judge's scores of a few episodes during RL. Only their order reaches a learner."""
