"""The score of each action when it is held for a whole game. Demonstrations that show skill lie well above them all.

python benchmarks/atari_held.py
"""

import numpy as np

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.collect import play
from drasrl_bench.results.published import quotes
from measuring import record

REPEATS = 2


def mean_scores(game: str) -> list[float]:
    env, rng = open_environment(EnvSpec(id=f"ALE/{game}-v5")), np.random.default_rng(0)
    return [
        float(play(env, lambda seen, a=action: np.full(len(seen), a), REPEATS, rng, frames="dropped").returns.mean())
        for action in range(env.spaces.action_count)
    ]


if __name__ == "__main__":
    games = dict.fromkeys(quote.env for quote in quotes() if quote.table == 2)
    record("atari-held", {game: mean_scores(game) for game in games})
