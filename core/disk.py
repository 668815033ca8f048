"""Writing so that a crash or a full disk never leaves half a file in use."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

# On Windows a file cannot be replaced, or opened, in the instant that another process is using it.
when_free = retry(
    retry=retry_if_exception_type(PermissionError), stop=stop_after_attempt(10), wait=wait_fixed(0.05), reraise=True
)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a scratch path, which takes the place of `path` only when the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        when_free(scratch.replace)(path)
    finally:
        scratch.unlink(missing_ok=True)
