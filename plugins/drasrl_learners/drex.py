"""D-REX (Brown, Goo and Niekum, 2019), with the settings of its authors' code."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from drasrl_bench.api import (
    Episodes,
    LearnerData,
    Paper,
    RewardLearner,
    Run,
    Snippets,
    Spaces,
    bradley_terry,
    ranked_pairs,
)
from drasrl_learners.ensemble import Ensemble
from drasrl_learners.judging import ON_IMAGES, JudgingSettings, follow
from drasrl_learners.potentials import PotentialSettings, Rises, order_loss, potential_of, rising, set_scale

_PASSES = "Less time. On Atari, D-REX's code makes up to 10 passes over the pairs, with early stopping; this is one."
_LINEAR = "A linear reward goes on rising beyond the ranked episodes, and has no local optima to exploit."
_RIDGE = "A heavy penalty leaves the weight on what differs most between noise levels."


def _by_level(ranked: Episodes, count: int, rng: np.random.Generator, min_gap: float) -> list[np.ndarray]:
    """As `ranked_pairs`, but each pair of noise levels is as likely as any other, however many episodes they have."""
    assert ranked.noise_levels is not None
    order = np.argsort(ranked.noise_levels, kind="stable")
    levels, first, sizes = np.unique(ranked.noise_levels[order], return_index=True, return_counts=True)
    pairs = ranked_pairs(replace(ranked, noise_levels=levels), count, rng, min_gap)
    return [order[first[level] + rng.integers(sizes[level])] for level in pairs]


class DREX(RewardLearner):
    """Networks on single states, trained to rank pairs of snippets by their noise level."""

    name = "drex"
    version = "1"
    needs: ClassVar[tuple[str, ...]] = ("demos", "ranked", "judged")
    check_settings = {"updates": 40, "batch_size": 4, "pairs": 200, "learning_rate": 1e-3}

    class Config(PotentialSettings, JudgingSettings):
        members: Annotated[int, Paper("Linear rewards agree, so D-REX needs only one.", 3)] = Field(3, ge=1)
        """Networks in the ensemble, each trained on its own pairs."""
        hidden: Annotated[tuple[PositiveInt, ...], Paper(_LINEAR, (256, 256))] = (256, 256)
        """Widths of the hidden layers, on vectors."""
        actions: bool = False
        """Show the model actions as well as states."""
        standardize: Annotated[bool, Paper("Observations in very different units train badly.", False)] = False
        """Scale vector observations by the mean and standard deviation of those that it first trains on."""
        pairs: int = Field(5000, ge=1)
        """Pairs of snippets for each member."""
        min_gap: float = Field(0.3, ge=0, le=1)
        """The least difference in noise level within a pair."""
        pair_levels: bool = False
        """Draw a pair's two noise levels first, and then an episode of each. Few idle episodes then count for more."""
        shortest_snippet: int = Field(50, ge=1)
        """The shortest snippet, in steps."""
        longest_snippet: int = Field(50, ge=1)
        """The longest snippet, in steps."""
        stride: int = Field(1, ge=1)
        """Use one step in this many of a snippet."""
        better_starts_later: bool = False
        """The better snippet starts no earlier in its episode than the worse one."""
        updates: Annotated[int, Paper(_PASSES, 3000, 400_000)] = Field(3000, ge=1)
        """Gradient steps for each member."""
        batch_size: int = Field(64, ge=1)
        """Pairs in a batch."""
        learning_rate: Annotated[float, Paper("Fewer, larger updates take less time.", 1e-4, 1e-5)] = Field(1e-4, gt=0)
        """Adam's learning rate."""
        weight_penalty: Annotated[float, Paper(_RIDGE, 0.01, 0.0)] = Field(0.01, ge=0)
        """The weight of the sum of squared weights in the loss."""

        @model_validator(mode="after")
        def _ordered(self) -> Any:
            if self.shortest_snippet > self.longest_snippet:
                raise ValueError("shortest_snippet is above longest_snippet")
            return self

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        cheaper = ON_IMAGES | {"members": 1, "stride": 4, "weight_penalty": 0.0}
        if spaces.family != "Atari":
            return cheaper | {"batch_size": 8} if spaces.image_shapes else {}
        snippets = {"pairs": 40_000, "min_gap": 0.0, "longest_snippet": 199, "better_starts_later": True}
        return cheaper | snippets | {"pair_levels": True, "updates": 40_000, "batch_size": 1, "learning_rate": 1e-5}

    def build(self, spaces: Spaces) -> Ensemble | Rises:
        config = self.config
        shape = config.members, config.hidden, config.actions, config.standardize
        return rising(lambda seen: Ensemble(seen, *shape), spaces, config.rise_window)

    def snippet_pairs(self, ranked: Episodes, rng: np.random.Generator) -> Snippets:
        """The better snippets, then the worse. The two of a pair are equally long, so that length decides nothing."""
        config = self.config
        better, worse = (_by_level if config.pair_levels else ranked_pairs)(ranked, config.pairs, rng, config.min_gap)
        shorter = np.minimum(ranked.lengths[better], ranked.lengths[worse])
        lengths = np.minimum(rng.integers(config.shortest_snippet, config.longest_snippet + 1, config.pairs), shorter)
        worse_start = rng.integers((shorter if config.better_starts_later else ranked.lengths[worse]) - lengths + 1)
        better_start = rng.integers(worse_start * config.better_starts_later, ranked.lengths[better] - lengths + 1)
        first = np.concatenate([ranked.starts[better] + better_start, ranked.starts[worse] + worse_start])
        offsets, lengths = np.arange(0, lengths.max(), config.stride), np.tile(lengths, 2)[:, None]
        return Snippets(first[:, None] + np.minimum(offsets, lengths - 1), offsets < lengths)

    def fit(self, model: Ensemble | Rises, data: LearnerData, run: Run) -> None:
        self.rank(model, data.ranked, run, data.demos if self.config.order_weight else None)
        if "judged" in self.needs:
            follow(model, data.judged, data.ranked, self.config, run)

    def update(self, model: Ensemble | Rises, data: LearnerData, run: Run) -> None:
        follow(model, data.judged, data.ranked, self.config, run)

    def rank(self, model: Ensemble | Rises, ranked: Episodes, run: Run, demos: Episodes | None = None) -> None:
        """Train each member on its own pairs of snippets and, with `demos`, on the order of time."""
        config, ensemble = self.config, potential_of(model)
        ensemble.standardize(ranked)
        for update in run.track(config.members * config.updates):
            if update % config.updates == 0:
                member = ensemble.member(update // config.updates)
                optimizer = member.optimizer(config.learning_rate, config.weight_penalty)
                snippets = self.snippet_pairs(ranked, run.rng)
            pairs = run.rng.integers(config.pairs, size=config.batch_size)
            returns = member.returns(ranked, snippets[np.concatenate([pairs, pairs + config.pairs])])
            loss = bradley_terry(*returns.chunk(2))
            if demos:
                loss = loss + config.order_weight * order_loss(member, demos, ranked, config, run.rng)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)
        set_scale(model, ranked)
