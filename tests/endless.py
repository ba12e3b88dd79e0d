"""Run as a module: haplopower, with one function replaced by compiled code that never returns.

The arguments are that function's name, `cli` or `api`, and then a command line or a Python statement.
"""

import sys
from pathlib import Path
from pkgutil import resolve_name

import numba

import haplopower
from haplopower.cli.main import main


@numba.njit("float64(float64)", nogil=True)
def _spin(x):
    while x >= 0:
        x = (x + 1) % 7
    return x


def never_return(*_, **__):
    Path("busy").touch()
    _spin(0.0)


if __name__ == "__main__":
    target, way, *rest = sys.argv[1:]
    owner, _, name = target.rpartition(".")
    setattr(resolve_name(owner), name, never_return)
    if way == "cli":
        sys.argv = ["haplopower", *rest]
        main()
    try:
        exec(compile(rest[0], "statement", "exec"), {"haplopower": haplopower})
    except KeyboardInterrupt:
        print("The caller has it.", file=sys.stderr)
