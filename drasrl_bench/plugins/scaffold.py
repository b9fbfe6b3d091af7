"""Writing a new learner's package from `plugins/template`."""

import importlib.util
import keyword
import re
from pathlib import Path

from drasrl_bench.base import InputError, bundled, make_folder, write_text
from drasrl_bench.plugins.registry import Registry

_FILES = ("pyproject.toml", "README.md", "suite.yaml", "benchmark.yaml", "my_learner.py", "test_my_learner.py")


def write_package(name: str, folder: Path) -> Path:
    """Returns the learner's file."""
    module = name.replace("-", "_").lower()
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or keyword.iskeyword(module):
        raise InputError(f"'{name}' cannot name a package. Use letters, digits and hyphens, starting with a letter.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is there already. Choose another name, or move it away.")
    if any(entry.name == name for entry in Registry().entries):
        raise InputError(f"A plugin named '{name}' is installed already. Choose another name.")
    if (spec := importlib.util.find_spec(module)) and spec.origin:
        raise InputError(
            f"'{module}' is the name of an installed module, which this one would hide. Choose another name."
        )
    class_name = "".join(part.capitalize() for part in module.split("_"))
    # The suffix keeps a name such as `run` from hiding the API's class of that name.
    words = {
        "my-learner": name,
        "my_learner": module,
        "MyLearner": f"{class_name.removesuffix('Learner')}Learner".replace("RewardLearner", "OwnLearner"),
    }

    def renamed(text: str) -> str:
        return re.sub("|".join(words), lambda match: words[match[0]], text)

    make_folder(folder)
    for file in _FILES:
        write_text(folder / renamed(file), renamed((bundled("plugins/template") / file).read_text(encoding="utf-8")))
    return folder / f"{module}.py"
