"""`ranked`: the clone's episodes under each noise level, and episodes that keep still below them all."""

from dataclasses import replace

import numpy as np

from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import holding_actor, idle_actor, play, random_actor
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.reporting.statistics import spearman
from drasrl_bench.stages.task import Summary, Task, mean

VERSION = 1
PROBE_EPISODES = 5
WEAKEST_RANKING = 0.2


def ending_sign(episodes: Episodes) -> int:
    """+1 where an early ending looks like failure, −1 where it looks like success, 0 where there is no telling.

    It uses no reward: only whether less noise gives longer episodes or shorter ones.
    """
    assert episodes.noise_levels is not None
    trend = spearman(episodes.noise_levels, episodes.lengths)
    # A trend within two standard errors of nothing would give each seed a sign of its own.
    clear = trend is not None and abs(trend) > min(2 / np.sqrt(len(episodes)), 0.6)
    return -int(np.sign(trend or 0)) if clear and episodes.terminated.any() else 0


def _mean_states(episodes: Episodes) -> np.ndarray:
    """(episodes, values): the mean of a few values of the observations, evenly spread over them."""
    rows, counts = episodes.storage.reshape(len(episodes.storage), -1), episodes.lengths + episodes.frame_stack
    return (
        np.add.reduceat(rows[:, :: 1 + rows.shape[1] // 64], np.cumsum(counts) - counts, dtype=float) / counts[:, None]
    )


def premise_warning(noisy: Recording) -> str | None:
    """Why the ranking may mean nothing, as far as can be told."""
    episodes, returns = noisy.episodes, noisy.returns
    assert episodes.noise_levels is not None
    if returns is not None and np.ptp(returns):
        trend = spearman(episodes.noise_levels, returns) or 0.0
        if trend < -WEAKEST_RANKING:
            return None
        found = f"noise does not make the clone worse (rank correlation of noise and true return: {trend:.2f})"
    else:
        # With no reward to go by, noise should at least change something: lengths, successes or the states visited.
        signs = [episodes.lengths, *_mean_states(episodes).T]
        signs += [] if noisy.successes is None else [noisy.successes]
        by_chance = 3.5 / np.sqrt(len(episodes))  # standard errors, allowing for how many signs are tried
        if any(abs(spearman(episodes.noise_levels, sign) or 0) > min(by_chance, 0.8) for sign in signs):
            return None
        found = "noise does not seem to make the clone worse: it changes neither episode lengths nor the states visited"
    return f"{found}, so the ranking may teach nothing. Try more or better demonstrations, or more bc.updates."


def make(task: Task) -> Summary:
    settings, environment, run = task.settings("ranked"), task.environment, task.run()
    spaces, threads = environment.spaces, task.machine.simulator_threads
    clone, _ = task.model("bc", "policy", run)
    levels = np.repeat(settings.noise_levels, settings.episodes)
    noisy = play(
        environment,
        clone.act,
        len(levels),
        run.rng,
        noise_levels=levels,
        noise=settings.noise,
        threads=threads,
        progress=lambda done, total: run.report(done, total, "episodes"),
    )
    if warning := premise_warning(noisy):
        task.warn(warning)

    # Doing nothing may never end a game, so it lasts no longer than the longest other episode.
    limit, parts = int(noisy.episodes.lengths.max()), [noisy]
    for name, actor, count in (
        ("idle", idle_actor(spaces), settings.idle_episodes),
        ("held", holding_actor(spaces, task.rng("holding")), settings.held_episodes),
    ):
        if count:
            still = play(environment, actor, count, task.rng(name), threads=threads, time_limit=limit)
            lowest = replace(still.episodes, noise_levels=np.full(count, settings.idle_level))
            parts.append(replace(still, episodes=lowest))
    npz.save(task.folder / "episodes.npz", Recording.join(parts))
    rng = task.rng("probe")
    for name, actor in (("idle", idle_actor(spaces)), ("random", random_actor(spaces, rng))):
        npz.save(
            task.folder / f"{name}.npz",
            play(environment, actor, PROBE_EPISODES, rng, threads=threads, time_limit=limit),
        )

    returns, quietest = noisy.returns, slice(settings.episodes)
    clone_played = {
        "returns": None if returns is None else returns[quietest].tolist(),
        "lengths": noisy.episodes.lengths[quietest].tolist(),
        "success_rate": None if noisy.successes is None else mean(noisy.successes[quietest]),
    }
    return {
        "clone": clone_played,
        "noisy_episodes": len(levels),
        "ending_sign": ending_sign(noisy.episodes),
        "noise_returns": None
        if returns is None
        else {f"{level:g}": mean(returns[levels == level]) for level in settings.noise_levels},
        "clip": task.clip(noisy),
    }
