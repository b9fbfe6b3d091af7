"""`play`: the policy beside its clone, in a window or as a video."""

import math
import os
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from drasrl_bench.api import Policy
from drasrl_bench.base import InputError, JobError, describe_with_line, replacing, require, require_free, say
from drasrl_bench.commands.trained_folder import TrainedFolder
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.filming import prepare_opengl, write_video
from drasrl_bench.episodes.chunks import Unrolled

BANNER, LEAST_WIDTH = 24, 200


def _captioned(image: np.ndarray, text: str) -> np.ndarray:
    from PIL import Image, ImageDraw

    if image.ndim != 3 or image.shape[2] not in (3, 4):
        raise JobError(f"The environment's render() gives the shape {image.shape}, and must give (height, width, 3).")
    zoom = math.ceil(LEAST_WIDTH / image.shape[1])
    image = image[..., :3].astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1)
    banner = Image.new("RGB", (image.shape[1], BANNER))
    ImageDraw.Draw(banner).text((6, 4), text, "white", font_size=14)
    return np.pad(np.concatenate([np.asarray(banner), image]), ((0, 0), (1, 1), (0, 0)))


def _images(environment: Environment, actors: dict[str, Policy], episodes: int, seed: int) -> Iterator[np.ndarray]:
    """All start from the same state. One that has ended waits for the others."""
    for episode in range(episodes):
        latest: dict[str, tuple[np.ndarray, float]] = {}
        try:
            watched = [environment.watch(Unrolled(actor.act), seed + episode) for actor in actors.values()]
            for step in zip_longest(*watched):
                latest |= {name: shown for name, shown in zip(actors, step, strict=True) if shown}
                totals = {name: total for name, (_, total) in latest.items()}
                rewarded = any(total and math.isfinite(total) for total in totals.values())
                texts = [f"{name}: {total:,.1f}" if rewarded else name for name, total in totals.items()]
                yield np.hstack([_captioned(latest[name][0], text) for name, text in zip(actors, texts, strict=True)])
        except (InputError, JobError):
            raise
        except Exception as error:
            raise JobError(f"The environment {environment.spec.id} failed: {describe_with_line(error)}") from error
        say(f"episode {episode + 1:,} of {episodes:,}" + f", returns of {' and of '.join(texts)}" * rewarded)


def _show(images: Iterator[np.ndarray], per_second: float, title: str) -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    pygame = require("pygame", "report")
    try:
        pygame.display.init()
        if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
            raise pygame.error
    except pygame.error as error:
        raise InputError("There is no screen to show a window on. Give --video FILE.mp4.") from error
    first, clock = next(images), pygame.time.Clock()
    for image in chain([first], images):
        if not pygame.display.get_init() or not pygame.display.get_surface():  # an environment's close() may quit it
            pygame.display.set_mode(first.shape[1::-1])
            pygame.display.set_caption(title)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            break
        pygame.surfarray.blit_array(pygame.display.get_surface(), image.swapaxes(0, 1))
        pygame.display.flip()
        clock.tick(per_second)
    pygame.display.quit()


def play(folder: TrainedFolder, env: str | None, video: Path | None, episodes: int, seed: int, force: bool) -> None:
    for module in ("PIL", *(["imageio_ffmpeg"] if video else [])):
        require(module, "report")
    if video and video.suffix.lower() != ".mp4":
        raise InputError(f"--video {video}: name a file that ends in .mp4.")
    policy, header = folder.trained_policy()
    environment = folder.environment(header, env)
    actors = {"the clone" if header.kind == "clone" else "the policy": policy}
    if header.kind != "clone":
        if clone := folder.clone():
            actors["the clone"] = clone
        else:
            say("The clone is neither here nor in the cache, so the policy is shown alone. Is there another --cache?")
    prepare_opengl()
    with closing(_images(environment, actors, episodes, seed)) as images:  # type: ignore[type-var]
        if video is None:
            return _show(images, environment.frames_per_second, environment.spec.id)
        require_free(video, force)
        with replacing(video) as temporary:
            write_video(temporary, images, environment.frames_per_second)
