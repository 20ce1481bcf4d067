"""Writing a file, as the library and the command do."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from . import _native


@contextmanager
def writing(
    path: str | os.PathLike[str], format: str | None = None
) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that takes bytes. The old file stays, unless the block ends well.

    A file that the library has read is refused, unless it is of the `format` being written.
    """
    file = _native.open_file(os.fsencode(path), format)
    try:
        yield partial(_native.write_file, file)
    except BaseException:
        _native.close_file(file, False)
        raise
    _native.close_file(file, True)
