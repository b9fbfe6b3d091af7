"""Learn a reward from mediocre demonstrations, and train a policy that beats them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drasrl_bench.base import JobsFailed
    from drasrl_bench.commands.learn import Learned, learn
    from drasrl_bench.commands.run import run
    from drasrl_bench.models.saved import load_policy, load_reward
    from drasrl_bench.models.wrappers import LearnedReward
    from drasrl_bench.results.frame import load_results

__all__ = ["JobsFailed", "Learned", "LearnedReward", "learn", "load_policy", "load_results", "load_reward", "run"]

_HOMES = {
    "JobsFailed": "base",
    "LearnedReward": "models.wrappers",
    "run": "commands.run",
    "learn": "commands.learn",
    "Learned": "commands.learn",
    "load_results": "results.frame",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: most bring torch, which `--help` and `table` must not wait for.
    if name in __all__:
        return getattr(import_module(f"drasrl_bench.{_HOMES.get(name, 'models.saved')}"), name)
    raise AttributeError(f"module 'drasrl_bench' has no attribute '{name}'")
