"""Trains one agent on a game's own score, and records the files of `suites/demos/atari` as it improves.

python benchmarks/atari_games.py Pong suites/demos/atari

Ten games at about the score of the paper's demonstrations are the demonstrations. Later games are the unseen ones.
"""

import sys
from pathlib import Path

import numpy as np

from drasrl_backends import CleanPPO
from drasrl_bench.base.seeds import draw_seeds
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.action_logs import ActionLog
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Recording
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.results.published import quote
from drasrl_bench.runner.devices import choose_device, prepare_machine, usable_cores
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.stage_run import StageRun, StopTraining

STEPS, THREADS, SEED = 6_000_000, usable_cores(), 1000
PPO = {"envs": 32, "horizon": 32, "learning_rate": 5e-4, "clip": 0.15, "value_weight": 0.5}
PPO |= {"anneal_clip": False, "clip_value": False}
PATIENT = {"envs": 16, "epochs": 3, "anneal_clip": False, "clip_value": False, "value_weight": 0.5}
"""For BeamRider, on which those short rollouts stall near 530."""
DEMOS, TOLERANCE, DEMOS_EVERY = 10, 0.1, 40_000
AIMS = {"BeamRider": 810}
"""Above the paper's score, where a player that holds one action comes near it."""
UNSEEN, UNSEEN_EVERY = 4, 300_000
ENOUGH = {"BeamRider": 1300, "Breakout": 200, "Pong": 20, "Qbert": 3500, "Seaquest": 880, "SpaceInvaders": 750}
"""Training stops once unseen games have this mean score."""


def record_games(game: str, folder: Path) -> None:
    env, rng = open_environment(EnvSpec(id=f"ALE/{game}-v5")), np.random.default_rng(SEED)
    target, device = quote(env.spec.id, "Demonstrations", "return").mean, choose_device("auto", frames=True)
    run = StageRun(rng, prepare_machine(device, Compute(bfloat16=device != "cpu"), THREADS), steps=STEPS)
    backend = CleanPPO(CleanPPO.Config(**CleanPPO.defaults(env.spaces) | (PATIENT if game == "BeamRider" else PPO)))
    policy, seeds, unseen = backend.build(env.spaces), [], []
    target = AIMS.get(game, target)
    due, overshoots, demonstrated = 0, 0, False

    def games(done: int, own_seeds: list[int], **options) -> Recording:
        policy.eval()
        played = play(
            env, lambda s: policy.act(s, rng), len(own_seeds), rng, seeds=own_seeds, threads=THREADS, **options
        )
        policy.train()
        print(
            f"{game} at {done:,} steps: {len(own_seeds)} games with a mean of {played.returns.mean():.1f}", flush=True
        )
        return played

    def watch(done: int) -> None:
        nonlocal due, demonstrated, overshoots
        if done < due:
            return
        if demonstrated:
            seeds.extend(draw_seeds(rng, UNSEEN))
            unseen.append(games(done, seeds[-UNSEEN:], frames="dropped"))
            ActionLog.of(seeds, unseen).save(folder / f"{game}-v5-unseen.npz")
            due = done + UNSEEN_EVERY
            if unseen[-1].returns.mean() >= ENOUGH[game]:
                raise StopTraining
        elif run.shown.get("true_return", -np.inf) >= (1 - TOLERANCE) * target:
            played = games(done, draw_seeds(rng, DEMOS))
            miss = played.returns.mean() / target - 1
            due = done + DEMOS_EVERY * (miss < 0)
            overshoots += miss > TOLERANCE
            # An agent that has run past the target cannot go back, so the tolerance widens.
            if demonstrated := -TOLERANCE <= miss <= TOLERANCE * (1 + overshoots // 3):
                npz.save(folder / f"{game}-v5.npz", played)
                due = done + UNSEEN_EVERY // 2
        if done % (200 * 1024) == 0:
            print(f"{game} at {done:,} steps: {run.shown.get('true_return', np.nan):.1f} in training", flush=True)

    train_agent(backend, policy, Problem(env), run, watch)


if __name__ == "__main__":
    record_games(sys.argv[1], Path(sys.argv[2]))
