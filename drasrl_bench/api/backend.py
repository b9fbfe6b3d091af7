"""The plugin that trains a policy."""

from typing import Any, ClassVar, Literal

from drasrl_bench.api.plugin import Plugin
from drasrl_bench.api.plugin_run import Run
from drasrl_bench.api.policy import Policy
from drasrl_bench.api.stepping import TrainingEnv
from drasrl_bench.envs.spaces import Spaces


class Backend(Plugin):
    """Its `Config` may have a field `envs`: how many environments to step side by side. Without it there is one."""

    needs: ClassVar[tuple[str, ...]] = ()
    """The job's episodes that it wants in `env.episodes` and `env.replay`: any of `demos` and `ranked`."""
    replay: ClassVar[Literal["none", "stored", "relabelled", "fixed"]] = "none"
    """Whether it learns from steps taken before its last `run.advance`, and if so with which rewards.

    `stored` samples `env.replay`. `relabelled` has a buffer of its own, and takes `env.relabelled()` after each
    `advance`. `fixed` cannot, and is refused a reward that learns in rounds.
    """
    resumes_exactly: ClassVar[bool] = False
    """True if, given all that it names to `run.resume`, it goes on bit for bit. Else a resumed result says so."""
    budget: ClassVar[int] = 600_000
    """The steps that `policy.steps: auto` gives it."""

    def build(self, spaces: Spaces) -> Policy:
        """An untrained policy. A saved one is loaded into what this returns."""
        raise NotImplementedError(f"{type(self).__name__} has no build(spaces).")

    def train(self, policy: Any, env: TrainingEnv, run: Run) -> None:
        """Train what `build` returned, for `run.steps` steps."""
        raise NotImplementedError(f"{type(self).__name__} has no train(policy, env, run).")
