"""`demos record`: a file of demonstrations from a user's own controller."""

import time
from itertools import islice
from pathlib import Path

import numpy as np

from drasrl_bench.base import InputError, counted, replacing, require_free, say
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.scripted import Controller, episodes_of, sb3_controller
from drasrl_bench.episodes.types import Recording
from drasrl_bench.sources.modules import named_function
from drasrl_bench.training.stage_run import seed_globally

SAVING_SHARE = 0.1
"""The file is written again whenever that takes no more than this share of the time, so that a kill loses little."""


def _controller(environment: Environment, policy: str | None, sb3: Path | None) -> Controller:
    if (policy is None) == (sb3 is None):
        raise InputError("Give one of --policy MODULE:FUNCTION and --trusted-sb3 FILE.zip.")
    if sb3:
        return sb3_controller(sb3, environment)
    try:
        act = named_function(policy or "", [str(Path.cwd())])
    except InputError as error:
        raise InputError(f"--policy {policy}: {error}") from error
    return lambda _: act


def record(
    environment: Environment, out: Path, count: int, policy: str | None, sb3: Path | None, seed: int, force: bool
) -> None:
    if out.suffix.lower() != ".npz":
        raise InputError(f"--out {out}: name a file that ends in .npz.")
    require_free(out, force)
    controller, finished, due = _controller(environment, policy, sb3), list[Recording](), 0.0
    seed_globally(np.random.default_rng(seed))

    def save() -> float:
        began = time.monotonic()
        with replacing(out) as temporary:
            npz.save(temporary, Recording.join(finished))
        return began + (time.monotonic() - began) / SAVING_SHARE

    try:
        for episode in islice(episodes_of(environment, controller, seed), count):
            finished.append(episode)
            earned = "" if episode.returns is None else f", return {episode.returns[0]:,.1f}"
            say(f"episode {len(finished):,} of {count:,}: {counted(episode.episodes.step_count, 'step')}{earned}")
            due = save() if time.monotonic() >= due else due
    finally:
        if finished:
            save()
            say(f"{out} holds {counted(len(finished), 'episode')}.")
