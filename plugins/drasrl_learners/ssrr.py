"""SSRR (Chen, Paleja and Gombolay, 2020): self-supervised reward regression."""

import numpy as np
import torch
from pydantic import Field, PositiveInt

from drasrl_bench.api import Episodes, JobError, LearnerData, RewardLearner, Run, Settings, Spaces, sample_snippets
from drasrl_learners.airl import noisy_airl
from drasrl_learners.ensemble import Ensemble

NOISE_LEVELS = np.arange(20) / 20
TARGET_SCALE = 10
INITIAL_DEVIATION = 0.001


def sigmoid(noise: np.ndarray, height: float, slope: float, middle: float, floor: float) -> np.ndarray:
    """σ(η) = c / (1 + exp(−k (η − x₀))) + y₀."""
    return height * (0.5 + 0.5 * np.tanh(slope * (noise - middle) / 2)) + floor


def fit_sigmoid(levels: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """c, k, x₀ and y₀ of the least-squares sigmoid through the levels' returns, scaled to [0, 1]."""
    from scipy.optimize import least_squares  # slow to import, and few commands need it

    if not np.ptp(returns):
        raise JobError("Noisy-AIRL's reward is the same at every noise level, so there is no curve to fit.")
    scaled = (returns - returns.min()) / np.ptp(returns)
    return least_squares(lambda values: sigmoid(levels, *values) - scaled, [1.0, -5.0, 0.5, 0.0]).x


class SSRR(RewardLearner):
    """Noisy-AIRL, a sigmoid fitted to its returns under noise, and a reward regressed on that curve."""

    name = "ssrr"
    version = "2"
    check_settings = {
        "airl_steps": 32_000,
        "episodes": 1,
        "snippets": 100,
        "updates": 60,
        "batch_size": 8,
        "hidden": (32,),
        "learning_rate": 3e-3,
    }
    needs = ("demos", "ranked", "env")
    observations = ("vectors",)
    actions = ("continuous",)

    class Config(Settings):
        airl_steps: int = Field(1_000_000, ge=1)
        """Environment steps of Noisy-AIRL's generator."""
        airl_entropy: float = Field(0.01, ge=0)
        """The weight of the generator's entropy bonus."""
        episodes: int = Field(5, ge=1)
        """Episodes of the generator at each of 20 noise levels."""
        members: int = Field(3, ge=1)
        """Networks in the ensemble."""
        hidden: tuple[PositiveInt, ...] = (256, 256)
        """Widths of the hidden layers."""
        actions: bool = False
        """Show the final model actions as well as states."""
        snippets: int = Field(5000, ge=1)
        """Snippets of 50 to 499 steps for each member."""
        snippet_samples: int = Field(32, ge=1)
        """A snippet's summed reward is estimated from this many of its steps, drawn anew at each update."""
        updates: int = Field(3000, ge=1)
        """Gradient steps for each member."""
        batch_size: int = Field(64, ge=1)
        """Snippets in a batch."""
        learning_rate: float = Field(1e-4, gt=0)
        """Of Adam."""
        weight_penalty: float = Field(0.1, ge=0)
        """The weight of ΣW² in the loss."""

    def build(self, spaces: Spaces) -> Ensemble:
        model = Ensemble(spaces, self.config.members, self.config.hidden, self.config.actions)
        # A step's target is about 0.01 at most, which torch's usual first weights would drown in chance.
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=INITIAL_DEVIATION if parameter.ndim > 1 else 0.0)
        return model

    def fit(self, model: Ensemble, data: LearnerData, run: Run) -> None:
        config, rng = self.config, run.rng
        generator, discriminator = noisy_airl(data.demos, data.env, config, run)
        played = data.env.rollouts(lambda states: generator.act(states, rng), NOISE_LEVELS.repeat(config.episodes))
        with torch.no_grad():
            rewards = discriminator.reward(run.tensor(played.states(np.arange(played.step_count)))).cpu().numpy()
        # g has no zero point of its own. Where lengths differ, one below zero would rank the shortest episodes first.
        returns = played.totals(rewards - rewards.min()).reshape(len(NOISE_LEVELS), -1).mean(axis=1)
        self.regress(model, played, data.ranked, fit_sigmoid(NOISE_LEVELS, returns), data.env.time_limit, run)

    def regress(
        self, model: Ensemble, played: Episodes, ranked: Episodes, curve: np.ndarray, time_limit: int, run: Run
    ) -> None:
        """Fit snippets' summed rewards to the curve. Of `ranked`, only the lowest rank counts: the idle episodes."""
        config, rng, episodes = self.config, run.rng, Episodes.join([played, ranked])
        assert episodes.noise_levels is not None
        usable = np.flatnonzero((np.arange(len(episodes)) < len(played)) | (episodes.noise_levels >= 1))
        worth = TARGET_SCALE * sigmoid(episodes.noise_levels, *curve)
        for update in run.track(config.members * config.updates):
            if update % config.updates == 0:
                member = model.member(update // config.updates)
                optimizer = member.optimizer(config.learning_rate, config.weight_penalty)
                chosen = rng.choice(usable, config.snippets)
                snippets = sample_snippets(episodes, chosen, rng.integers(50, 500, config.snippets), rng)
                lengths = snippets.mask.sum(axis=1)
                targets = worth[chosen] * lengths / time_limit
            rows, samples = rng.integers(config.snippets, size=config.batch_size), config.snippet_samples
            # One step from each of equal parts of the snippet.
            parts = (np.arange(samples) + rng.random((len(rows), samples))) / samples
            steps = snippets.steps[rows, :1] + (parts * lengths[rows, None]).astype(int)
            sums = member.rewards(episodes, steps).mean(dim=1) * run.tensor(lengths[rows])
            loss = (sums - run.tensor(targets[rows]).float()).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)
