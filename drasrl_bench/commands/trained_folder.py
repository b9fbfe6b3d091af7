"""Finding a trained job's models, environment and training data from its folder."""

import importlib.machinery
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from drasrl_bench.base import InputError
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.models.saved import load_model
from drasrl_bench.models.weights import Header
from drasrl_bench.results.files import Result, read_result
from drasrl_bench.results.summary import Summary
from drasrl_bench.runner.store import Store


@dataclass(frozen=True)
class TrainedFolder:
    """The `--out` of `learn`, or a job's folder."""

    path: Path
    plugins: Sequence[Path] = ()
    cache: Path | None = None

    @cached_property
    def _summary(self) -> Summary | None:
        return Summary.of(self.path)

    @cached_property
    def _job(self) -> tuple[Path, Result] | None:
        """The result file that goes with these models, if it is here."""
        summary, beside = self._summary, Path(f"{self.path.resolve()}.json")
        if summary is None:
            return (beside, read_result(beside)) if beside.is_file() else None
        for file in sorted(self.path.resolve().glob(f"*/*/*/seed-{summary.seeds[0] if summary.seeds else '*'}.json")):
            if summary.recipe in (None, (result := read_result(file)).recipe):
                return file, result
        return None

    def model(self, name: str) -> tuple[Any, Header]:
        return load_model(self.path, name, self.plugins)

    def trained_policy(self) -> tuple[Any, Header]:
        """Also where it did less well than the clone, which `learn` then ships in its place."""
        if self._summary and self._summary.verdict in ("worse", "unclear") and self._job:
            return load_model(self._job[0].with_suffix(""), "policy", self.plugins)
        return self.model("policy")

    def artifact(self, stage: str) -> Path | None:
        if self._job is None or stage not in self._job[1].stages:
            return None
        store, key = Store(self.cache or self._job[0].parents[3] / ".cache"), self._job[1].stages[stage].key
        return store.folder(stage, key) if store.intact(stage, key) else None

    def clone(self) -> Any | None:
        cached = self.artifact("bc")
        files = [self.path / "clone.safetensors", *([cached / "policy.safetensors"] if cached else [])]
        return next((load_model(file, "policy", ())[0] for file in files if file.is_file()), None)

    def environment(self, header: Header, named: str | None = None) -> Environment:
        """The one that the model was trained in, or with its settings the one that is `named`."""
        stored = dict(header.env) if header.env else self._job[1].settings["env"] if self._job else {}
        if not (name := named or stored.get("id")):
            raise InputError(f"{self.path}: these models do not name their environment. Give --env.")
        module = importlib.machinery.PathFinder.find_spec(name.partition(":")[0].partition(".")[0], [str(Path.cwd())])
        if not named and ":" in name and module and Path.cwd().is_relative_to(self.path.resolve()):
            raise InputError(
                f"The environment's code lies in {self.path}, and nothing there is run unless you name it. If you trust"
                f" it, give --env {name}."
            )
        kept = {key: value for key, value in stored.items() if key in EnvSpec.model_fields}
        try:
            environment = open_environment(EnvSpec(**kept | {"id": name, "search_path": (str(Path.cwd()),)}))
        except InputError as error:
            hint = ". Run this from the folder that holds its module." * ("No module named" in str(error))
            raise InputError(f"{name}: {error}{hint}") from error
        environment.spaces = environment.spaces.read_as(header.spaces)
        if environment.spaces != header.spaces:
            raise InputError(f"{name} has other observations or actions than these models were trained on.")
        return environment
