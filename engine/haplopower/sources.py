"""Fingerprints of the package's own code, which keep compiled code and stored results from going stale."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^\s*from (haplopower[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> bytes:
    path = _ROOT / (module.replace(".", "/") + ".py")
    return path.read_bytes() if path.is_file() else b""


@cache
def fingerprint(module: str) -> str:
    """A hash of `module` and of all that it imports from this package, directly or not."""
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in seen:
            seen.add(name)
            for parent, names in _IMPORT.findall(_source(name)):
                waiting.append(parent.decode())
                waiting += [f"{parent.decode()}.{child}" for child in re.findall(r"\w+", names.decode())]
    return hashlib.sha256(b"".join(_source(name) for name in sorted(seen))).hexdigest()[:16]


@cache
def engine_fingerprint() -> str:
    """A hash of the whole package, by which a cluster's workers are known to run the same code."""
    modules = (path.relative_to(_ROOT).with_suffix("").parts for path in (_ROOT / "haplopower").rglob("*.py"))
    return hashlib.sha256(b"".join(_source(".".join(parts)) for parts in sorted(modules))).hexdigest()[:16]
