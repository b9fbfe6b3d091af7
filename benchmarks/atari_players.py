"""What the learned rewards of Space Invaders pay for the same games, of simple players and of each learner's policy.

drasrl-bench run atari-small --env ALE/SpaceInvaders-v5 --out DIR && python benchmarks/atari_players.py DIR
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from committed import read_all
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.collect import idle_actor, play, random_actor
from drasrl_bench.models.saved import load_policy, load_reward
from drasrl_bench.training.reward import finite_rewards
from measuring import record, use_one_core

GAME, GAMES, SEED = "ALE/SpaceInvaders-v5", 10, 200_000


def players(folders: dict[str, Path]) -> dict[str, dict[str, float]]:
    """By player, the means of its games. `folders` has the models of one seed, by method."""
    env, rng = open_environment(EnvSpec(id=GAME)), np.random.default_rng(SEED)
    rewards = {method: load_reward(folder).model for method, folder in folders.items()}
    actors = {"nothing": idle_actor(env.spaces), "random": random_actor(env.spaces, rng)}
    actors |= {method: partial(load_policy(folder).model.act, rng=rng) for method, folder in folders.items()}
    found = {}
    for name, act in actors.items():
        games = play(env, act, GAMES, rng)
        paid = {method: float(finite_rewards(model, games.episodes).sum()) / GAMES for method, model in rewards.items()}
        found[name] = {"score": float(games.returns.mean()), "steps": games.episodes.step_count / GAMES, **paid}
    return found


def main(folders: list[Path]) -> dict[str, Any]:
    by_seed: dict[int, dict[str, Path]] = {}
    for path, result in sorted(read_all(folders).items()):
        if result.env == GAME and not result.baseline:
            by_seed.setdefault(result.seed, {})[result.method] = path.with_suffix("")
    return {"seeds": {seed: players(models) for seed, models in by_seed.items()}}


if __name__ == "__main__":
    use_one_core()
    record("atari-players", main([Path(folder) for folder in sys.argv[1:]]))
