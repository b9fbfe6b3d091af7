"""Learn a reward from mediocre demonstrations, and train a policy that beats them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drasrl_bench.errors import JobsFailed
    from drasrl_bench.jobs import run
    from drasrl_bench.learning import Learned, learn
    from drasrl_bench.reporting.frame import load_results
    from drasrl_bench.saved import load_policy, load_reward
    from drasrl_bench.wrapping import LearnedReward

__all__ = ["JobsFailed", "Learned", "LearnedReward", "learn", "load_policy", "load_results", "load_reward", "run"]

_HOMES = {
    "JobsFailed": "errors",
    "LearnedReward": "wrapping",
    "run": "jobs",
    "learn": "learning",
    "Learned": "learning",
    "load_results": "reporting.frame",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: most bring torch, which `--help` and `table` must not wait for.
    if name in __all__:
        return getattr(import_module(f"drasrl_bench.{_HOMES.get(name, 'saved')}"), name)
    raise AttributeError(f"module 'drasrl_bench' has no attribute '{name}'")
