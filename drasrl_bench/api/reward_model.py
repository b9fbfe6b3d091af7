"""The reward model: what a reward learner trains."""

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api.resident import states_on
from drasrl_bench.api.sampling import Snippets
from drasrl_bench.episodes.types import Episodes


class RewardModel(nn.Module):
    """A reward in two parts: `encode` each step once, then `score` windows of `context` encoded steps."""

    context: int = 1
    """A step's reward depends on the window of this many steps that ends on it."""
    uses_actions: bool = False
    """If True a step is a state and the action taken in it. If False it is the state that the action led to."""

    _anchor: Tensor
    """It follows the model from device to device, as a model may have no parameters to tell its device by."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("_anchor", torch.empty(0), persistent=False)

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        """A batch of steps to (batch, …) encodings. With `context` 1 this may be the reward itself."""
        raise NotImplementedError(f"{type(self).__name__} has no encode(observations, actions).")

    def score(self, windows: Tensor) -> Tensor:
        """(batch, context, …) encodings to (batch,): the reward of each window's last step."""
        return windows[:, -1].squeeze(-1) if windows.ndim > 2 else windows[:, -1]

    def features(self, windows: Tensor) -> Tensor | None:
        """(batch, features) of whole windows, for the t-SNE figure, or None."""
        return None

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def encode_steps(self, episodes: Episodes, steps: np.ndarray) -> Tensor:
        """(*steps.shape, …) encodings. A step that is named several times is encoded once."""
        unique, places = np.unique(steps, return_inverse=True)
        device = self.device
        observations = states_on(device, episodes, unique, reached=not self.uses_actions)
        actions, index = (torch.as_tensor(array, device=device) for array in (episodes.actions[unique], places.ravel()))
        return self.encode(observations, actions).index_select(0, index).unflatten(0, steps.shape)

    def rewards(self, episodes: Episodes, steps: np.ndarray) -> Tensor:
        """The reward of each of `steps`, in their shape, with gradients."""
        windows = self.encode_steps(episodes, episodes.windows(steps.ravel(), self.context))
        return checked(self.score(windows), steps.size).reshape(steps.shape)

    def returns(self, episodes: Episodes, snippets: Snippets) -> Tensor:
        """(snippets,) summed rewards, with gradients."""
        rewards = self.rewards(episodes, snippets.steps[snippets.mask])
        mask = torch.as_tensor(snippets.mask, device=self.device)
        return rewards.new_zeros(mask.shape).masked_scatter(mask, rewards).sum(dim=1)

    @torch.no_grad()
    def label(self, episodes: Episodes) -> np.ndarray:
        """(steps,): the reward of every step."""
        size = 4096 if episodes.storage[:1].size < 1024 else 2048 if self.device.type == "cuda" else 256
        batches = np.split(np.arange(episodes.step_count), range(size, episodes.step_count, size))
        return torch.cat([self.rewards(episodes, steps) for steps in batches]).cpu().numpy()


def checked(rewards: Tensor, count: int) -> Tensor:
    """A model's scores, once it is sure that they cannot broadcast into nonsense."""
    if rewards.shape != (count,):
        raise ValueError(
            f"score() must give one reward a window, shape ({count},), and gave shape {tuple(rewards.shape)}. "
            "Without a score() of its own, a model's encode() must give one number a step."
        )
    return rewards
