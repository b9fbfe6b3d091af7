"""Each method's stages. A stage is the file of its name in `stages/`."""

from importlib import import_module

from drasrl_bench.base.settings import Section
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.pipeline.stage import Method, Stage
from drasrl_bench.training.reward import constant_reward, true_reward

LEARNED = Method(("demos", "bc", "ranked", "reward", "unseen", "quality", "policy", "evaluation"))
_RL_ALONE = ("demos", "bc", "ranked", "policy", "evaluation")

BASELINES = {
    "bc": Method(("demos", "bc", "evaluation")),
    "true-reward": Method(_RL_ALONE, true_reward),
    "constant-reward": Method(_RL_ALONE, constant_reward),
}


def method_of(baseline: str | None) -> Method:
    return BASELINES[baseline] if baseline else LEARNED


def _stage(name: str) -> type[Stage]:
    module = import_module(f"drasrl_bench.pipeline.stages.{name}")
    return next(cls for cls in Stage.__subclasses__() if cls.__module__ == module.__name__)


STAGES = {name: _stage(name) for method in (LEARNED, *BASELINES.values()) for name in method.stages}

SECTIONS: dict[str, type[Section]] = {
    slot.source: slot.model for stage in STAGES.values() for slot in stage.slots().values() if not slot.is_input
} | {Compute.section: Compute}
