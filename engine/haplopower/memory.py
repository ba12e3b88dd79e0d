"""Telling the user that the memory ran out."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_ADVICE = "What was stored is kept. Use fewer --jobs, smaller data sets, or a machine with more memory."


class OutOfMemory(MemoryError):
    """With a message for the user. NumPy, Arrow, Numba and Python each have their own, or none."""


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except OutOfMemory:
        raise
    except (MemoryError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOMEM:
            raise
        detail = f" ({str(error).rstrip('.')})" if str(error) else ""
        raise OutOfMemory(f"the memory ran out{detail}. {_ADVICE}") from error
