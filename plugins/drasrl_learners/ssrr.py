"""SSRR (Chen, Paleja and Gombolay, 2020): self-supervised reward regression."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt

from drasrl_bench.api import (
    Episodes,
    JobError,
    LearnerData,
    Paper,
    RewardLearner,
    Run,
    Settings,
    Spaces,
    sample_snippets,
)
from drasrl_learners.airl import AIRL
from drasrl_learners.ensemble import Ensemble

GENERATOR_NOISE = (0, 0, 0, 0, 0, 0.05, 0.1, 0.15, 0.2, 0.25)
# Its authors' discriminator, on raw states. With standardised ones in larger batches, a few odd episodes swamp the
# returns that the curve is fitted to.
NOISY_AIRL = AIRL.Config(hidden=(32, 32), actions=False, standardize=False, spectral_norm=False, batch_size=32, gamma=1)
TARGET_SCALE = 10
INITIAL_DEVIATION = 0.001
_ON_POLICY = "The discriminator's logit takes its steps to be of the present policy."
_FALLS = "In SSRR's code Hopper never falls. Ours does, and the steps of a quick fall would earn the most."


def sigmoid(noise: np.ndarray, height: float, slope: float, middle: float, floor: float) -> np.ndarray:
    """σ(η) = c / (1 + exp(−k (η − x₀))) + y₀."""
    return height * (0.5 + 0.5 * np.tanh(slope * (noise - middle) / 2)) + floor


def fit_sigmoid(levels: np.ndarray, returns: np.ndarray, falling: bool = True) -> np.ndarray:
    """c, k, x₀ and y₀ of the least-squares sigmoid through the levels' returns, scaled to [0, 1]."""
    from scipy.optimize import least_squares  # slow to import, and few commands need it

    if not np.ptp(returns):
        raise JobError("Noisy-AIRL's reward is the same at every noise level, so there is no curve to fit.")
    scaled = (returns - returns.min()) / np.ptp(returns)
    bounds = [0, -np.inf, -np.inf, -np.inf], [np.inf, 0 if falling else np.inf, np.inf, np.inf]
    return least_squares(lambda values: sigmoid(levels, *values) - scaled, [1.0, -5.0, 0.5, 0.0], bounds=bounds).x


class SSRR(RewardLearner):
    """Noisy-AIRL, a sigmoid fitted to its returns under noise, and a reward regressed on that curve."""

    name = "ssrr"
    version = "3"
    check_settings = {
        "airl_steps": 4000,
        "episodes": 3,
        "snippets": 100,
        "updates": 60,
        "batch_size": 8,
        "hidden": (32,),
        "learning_rate": 3e-3,
    }
    needs = ("demos", "ranked", "env", "trainer")
    observations = ("vectors",)
    actions = ("continuous",)

    class Config(Settings):
        airl_steps: Annotated[
            int, Paper("The job's backend stands in for SSRR's TRPO, and needs fewer steps.", 10_000_000)
        ] = Field(1_000_000, ge=1)
        """Environment steps of Noisy-AIRL's generator."""
        airl_entropy: Annotated[float, Paper("TRPO's weight does not carry over to a standardised reward.", 0.1)] = (
            Field(0.01, ge=0)
        )
        """The weight of the generator's entropy bonus, if the backend has an entropy_weight."""
        airl_memory: Annotated[int, Paper(_ON_POLICY, "500 episodes")] = Field(1, ge=1)
        """Rollouts that Noisy-AIRL's discriminator learns from."""
        shaped_returns: Annotated[bool, Paper("Otherwise SSRR counts an early success as a poor episode.", False)] = (
            True
        )
        """Fit the curve to the generator's shaped returns, and not to the sums of its raw reward."""
        falling_curve: Annotated[bool, Paper("A rising curve would make the noisiest play the best.", False)] = True
        """Let the curve only fall as noise rises."""
        per_time_limit: Annotated[bool, Paper(_FALLS, False)] = True
        """A step's target is the curve's value over the time limit, and not over its own episode's length."""
        episodes: int | None = Field(None, ge=1)
        """Episodes of the generator at each of ranked.noise_levels. Without it, ranked.episodes."""
        members: int = Field(3, ge=1)
        """Networks in the ensemble."""
        hidden: tuple[PositiveInt, ...] = (256, 256)
        """Widths of the hidden layers."""
        actions: bool = False
        """Show the final model actions as well as states."""
        standardize: Annotated[bool, Paper("Observations in very different units train badly.", False)] = False
        """Scale the final model's observations by the mean and standard deviation of those that it trains on."""
        snippets: int = Field(5000, ge=1)
        """Snippets of 50 to 499 steps for each member."""
        snippet_samples: Annotated[int, Paper("A sample gives nearly the sum, in an eighth of the time.", "all")] = (
            Field(32, ge=1)
        )
        """A snippet's summed reward is estimated from this many of its steps, drawn anew at each update."""
        updates: int = Field(3000, ge=1)
        """Gradient steps for each member."""
        batch_size: int = Field(64, ge=1)
        """Snippets in a batch."""
        learning_rate: float = Field(1e-4, gt=0)
        """Adam's learning rate."""
        weight_penalty: float = Field(0.1, ge=0)
        """The weight of the sum of squared weights in the loss."""

    def build(self, spaces: Spaces) -> Ensemble:
        config = self.config
        model = Ensemble(spaces, config.members, config.hidden, config.actions, config.standardize)
        # A step's target is about 0.01 at most, which torch's usual first weights would drown in chance.
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=INITIAL_DEVIATION if parameter.ndim > 1 else 0.0)
        return model

    def fit(self, model: Ensemble, data: LearnerData, run: Run) -> None:
        config, ranked = self.config, data.ranked
        airl = AIRL(NOISY_AIRL.model_copy(update={"memory": config.airl_memory}))
        assert ranked.noise_levels is not None and ranked.still is not None
        settings, first = {"entropy_weight": config.airl_entropy}, airl.build(data.env.spaces)
        generator = data.trainer.train(first, config.airl_steps, airl, GENERATOR_NOISE, settings)
        levels, counts = np.unique(ranked.noise_levels[~ranked.still], return_counts=True)
        played = data.env.rollouts(
            lambda states: generator.policy.act(states, run.rng), levels.repeat(config.episodes or counts)
        )
        # g has no zero of its own. Shaping gives it one, by whether an ending is a failure or a success.
        totals = played.totals((generator.rewards if config.shaped_returns else first.eval().label)(played))
        returns = np.array([totals[played.noise_levels == level].mean() for level in levels])
        curve = fit_sigmoid(levels, returns, config.falling_curve)
        self.regress(model, played, ranked.select(ranked.still), curve, data.env.time_limit, run)

    def regress(
        self, model: Ensemble, played: Episodes, still: Episodes, curve: np.ndarray, time_limit: int, run: Run
    ) -> None:
        """Fit snippets' summed rewards to the curve, at whose far end the episodes that keep still lie."""
        config, rng, episodes = self.config, run.rng, Episodes.join([played, still])
        assert episodes.noise_levels is not None
        model.standardize(episodes)
        worth = TARGET_SCALE * sigmoid(episodes.noise_levels, *curve)
        for update in run.track(config.members * config.updates):
            if update % config.updates == 0:
                member = model.member(update // config.updates)
                optimizer = member.optimizer(config.learning_rate, config.weight_penalty)
                chosen = rng.integers(len(episodes), size=config.snippets)
                snippets = sample_snippets(episodes, chosen, rng.integers(50, 500, config.snippets), rng)
                lengths = snippets.mask.sum(axis=1)
                targets = worth[chosen] * lengths / (time_limit if config.per_time_limit else episodes.lengths[chosen])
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
