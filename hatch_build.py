"""Puts the committed results into the wheel, for `table --reference`, without what only the report draws."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def slimmed(result: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in result.items() if key not in ("clips", "logged", "curve")}
    if quality := kept.get("quality"):
        kept["quality"] = {key: value for key, value in quality.items() if key not in ("points", "embedding")}
    return kept


class SlimResults(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder, source = TemporaryDirectory(), Path(self.root, "results/reference")
        if version == "editable":  # a checkout reads its own
            return
        for path in source.glob("*/*/*/seed-*.json"):
            copy = self._folder.name / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(json.dumps(slimmed(json.loads(path.read_bytes())), separators=(",", ":")), encoding="utf-8")
        build_data["force_include"][self._folder.name] = "drasrl_bench/bundled/results/reference"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
