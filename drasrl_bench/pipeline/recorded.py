"""Demonstrations that come with the package, so that their demonstrators need not be trained again.

Another processor would round differently and record other episodes, which no result of ours could be paired with.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from drasrl_bench.base import bundled
from drasrl_bench.pipeline.node import Node

_RECORDING = ("count", "target_return", "tolerance", "steps", "attempts")


class Recipe(BaseModel):
    """`recipe.json`, beside a `seed-N.npz` and a `seed-N.safetensors` for each seed."""

    settings: dict[str, Any]
    demonstrator_steps: dict[int, int]


class Recorded(NamedTuple):
    episodes: Path
    demonstrator: Path
    steps: int


@cache
def _recipes() -> dict[Path, Recipe]:
    files = sorted(bundled("suites/demos/recorded").glob("*/recipe.json"))
    return {file.parent: Recipe.model_validate_json(file.read_bytes()) for file in files}


def recipe_of(node: Node) -> dict[str, Any]:
    """All that decides a demonstrator's episodes, but its seed."""
    demos = {key: node.settings["demos"][key] for key in _RECORDING}
    return {"env": node.env.described, "demos": demos, "demonstrator": node.settings["demonstrator"]}


def recorded(node: Node) -> Recorded | None:
    """Those of exactly this node's recipe and seed, if it is one that records demonstrations."""
    if {"demos", "demonstrator"} <= node.settings.keys():
        for folder, recipe in _recipes().items():
            if node.seed in recipe.demonstrator_steps and recipe.settings == recipe_of(node):
                file = folder / f"seed-{node.seed}.npz"
                return Recorded(file, file.with_suffix(".safetensors"), recipe.demonstrator_steps[node.seed])
    return None
