"""Rebuilding a saved reward model or policy through the plugin that made it."""

from pathlib import Path
from typing import Any

from drasrl_bench.errors import InputError
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.training.cloning import Clone, CloneSettings
from drasrl_bench.training.weights import Header, read_weights


def restore(path: Path, registry: Registry) -> tuple[Any, Header]:
    """The model, on the CPU and ready to evaluate, and its header."""
    header, tensors = read_weights(path)
    try:
        if header.kind == "clone":
            module = Clone(header.spaces, CloneSettings(**header.config))
        else:
            cls = registry.get(header.kind, header.plugin).cls
            module = cls(cls.Config(**header.config)).build(header.spaces)
        module.load_state_dict(tensors)
    except InputError as error:
        raise InputError(f"{path}: {error} If it came from a file, name that file as a plugin.") from error
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"{path}: the plugin '{header.plugin}' no longer builds the model saved here: {error}"
        ) from error
    return module.eval(), header
