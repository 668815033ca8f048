"""Opens a file that may be gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from pubmed_triage.core.errors import TriageError


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, through gzip if it is packed."""
    try:
        if not path.is_file():
            raise TriageError(f"There is no file at {str(path)!r}. Give the full path of a file.")
        with path.open("rb") as stream:
            yield (cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if stream.peek(2)[:2] == b"\x1f\x8b" else stream)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise TriageError(f"{path.name!r} is a damaged or cut-off gzip file. Download it again.") from None
    except OSError as error:
        raise TriageError(f"{str(path)!r} cannot be read: {error.strerror}.") from None
