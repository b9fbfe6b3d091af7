"""PPO in CleanRL's manner: one loop, and two engines that compute its gradients."""
