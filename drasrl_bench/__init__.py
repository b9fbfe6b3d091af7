"""Learn a reward from mediocre demonstrations, and train a policy that beats them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drasrl_bench.takeaway import LearnedReward, load_policy, load_reward

__all__ = ["LearnedReward", "load_policy", "load_reward"]


def __getattr__(name: str) -> Any:
    # Imported on first use: they bring torch, which `--help` and `table` must not wait for.
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("drasrl_bench.takeaway"), name)
    raise AttributeError(f"module 'drasrl_bench' has no attribute '{name}'")
