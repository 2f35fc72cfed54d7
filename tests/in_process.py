"""`tm` without a process of its own, whose start takes far longer than most commands do."""

import contextlib
import io
import os
import subprocess
import sys
from unittest import mock

from agent_time_machine.server.cli.main import run


def run_tm(arguments, *, cwd, input=b"", env=None):
    """Like `subprocess.run` with pipes and bytes. No other thread may rely on the folder."""
    stdin = io.TextIOWrapper(io.BytesIO(input), "utf-8", "surrogateescape")
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in "12")
    with (
        contextlib.chdir(cwd),
        mock.patch.dict(os.environ, env or {}, clear=env is not None),
        mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr),
    ):
        status = run([*map(os.fsdecode, arguments)])
    out, err = (stream.detach().getvalue() for stream in (stdout, stderr))
    return subprocess.CompletedProcess(arguments, status, out, err)
