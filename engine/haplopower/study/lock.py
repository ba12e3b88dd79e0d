"""One command at a time in a folder, on any file system."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, SoftFileLease, Timeout

from haplopower.errors import InputError

_LOCK, _LEASE = ".lock", ".lease"
_NO_FLOCK = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
LEASE_SECONDS = 10.0  # without a sign of life, after which a run on another machine is taken for dead
_MARGIN_SECONDS = 1.0


def forbids_writing(error: OSError) -> bool:
    return error.errno in _READ_ONLY


def _acquire(folder: Path) -> AcquireReturnProxy:
    """The system frees a flock when its process dies, however that happens.

    Without flock there is a lease: a file that its holder keeps touching. If the holder died on this machine, that
    shows at once. Otherwise it shows only by watching the file for as long as the lease lasts.
    """
    try:
        return FileLock(folder / _LOCK, fallback_to_soft=False).acquire(timeout=0)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    lease = SoftFileLease(folder / _LEASE, lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 10)
    return lease.acquire(timeout=LEASE_SECONDS + _MARGIN_SECONDS)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        held = _acquire(folder)
    except Timeout:
        raise InputError(f"another run is using {folder}. Wait for it, or use another folder.") from None
    with held:
        yield
