"""What the two kinds of plugin share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pluggy

from drasrl_bench.base.settings import Settings
from drasrl_bench.envs.spaces import Spaces

hookimpl = pluggy.HookimplMarker("drasrl_bench")


class Plugin:
    name: ClassVar[str]
    version: ClassVar[str | None] = None
    """Results pool until it changes or, without it, until the source does. The cache always follows the source."""
    observations: ClassVar[tuple[str, ...]] = ("vectors", "frames")
    actions: ClassVar[tuple[str, ...]] = ("continuous", "discrete")
    check_settings: ClassVar[Mapping[str, Any]] = {}
    """Smaller settings for `plugins check`, where the usual ones are too slow for its toy tasks."""

    Config: ClassVar[type[Settings]] = Settings
    config: Any
    """An instance of `Config`."""

    def __init__(self, config: Settings | None = None) -> None:
        self.config = config or self.Config()

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        """Settings that suit these spaces better than the defaults of `Config`."""
        return {}
