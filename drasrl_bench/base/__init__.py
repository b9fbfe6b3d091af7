"""What every part uses: errors, messages, names and files. None of it is slow to import."""

from drasrl_bench.base.errors import (
    InputError,
    JobError,
    JobsFailed,
    PassingError,
    describe,
    describe_with_line,
    is_library,
    nearest,
    require,
    suggest,
)
from drasrl_bench.base.files import (
    Location,
    bundled,
    digest,
    file_digest,
    make_folder,
    replacing,
    require_free,
    safe_name,
    write_text,
    writing,
)
from drasrl_bench.base.messages import say, some
from drasrl_bench.base.names import counted, duration, printable, short_name, size

__all__ = [
    "InputError",
    "JobError",
    "JobsFailed",
    "Location",
    "PassingError",
    "bundled",
    "counted",
    "describe",
    "describe_with_line",
    "digest",
    "duration",
    "file_digest",
    "is_library",
    "make_folder",
    "nearest",
    "printable",
    "replacing",
    "require",
    "require_free",
    "safe_name",
    "say",
    "short_name",
    "size",
    "some",
    "suggest",
    "write_text",
    "writing",
]
