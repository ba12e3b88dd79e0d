"""Calling the command line in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from haplopower.cli.main import main


def command(*arguments):
    """The exit status, stdout and stderr."""
    out, err = io.StringIO(), io.StringIO()
    with patch("sys.argv", ["haplopower", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            return stop.code, out.getvalue(), err.getvalue()
    raise AssertionError("the command did not exit")


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def analyze(path, method, *arguments):
    status, out, err = command("analyze", path, "--method", method, "--json", *arguments)
    assert status == 0, err
    return json.loads(out, parse_constant=_refuse)


def refusal(*arguments):
    status, out, err = command(*arguments)
    assert (status, out) == (2, "")
    return err
