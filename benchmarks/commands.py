"""How long everyday commands and `tm serve` take to answer, against what Python itself needs."""

import sys
from functools import partial

from benchmarks.harness.measure import Row, check, in_turn, output, timed
from benchmarks.harness.product import Hook, Product

_BARE, _SDK = "a bare interpreter", "importing the MCP SDK"
# It leaves at once, since the server is not timed to its exit either.
_IMPORT_SDK = "import os, mcp.server.lowlevel; os._exit(0)"


def run(bench):
    paths = bench.tree.sample(20)
    with Product(bench) as tm, bench.tree.editing(paths) as edit:
        hook = Hook(tm, "commands")
        for number, path in enumerate(paths):
            if number % 4 == 0:
                hook.prompt(f"Task {number // 4}")
            hook.around(path, edit, path)

        def command(line):
            elapsed, printed = timed(tm.run, *line.split()[1:])
            check(paths[-1].encode() in printed, f"{line} missed the last change.")
            return elapsed

        def python(code):
            return timed(lambda: output(sys.executable, "-Pc", code, env=tm.environment))[0]

        def initialize():
            elapsed, session = timed(tm.serve)
            session.close()
            return elapsed

        commands = {line: partial(command, line) for line in ("tm", "tm diff", "tm undo --dry-run")}
        figures = in_turn(commands | {_BARE: partial(python, "pass")}, bench.rounds)
        peers = {_BARE: figures[_BARE], "three of those, and 60 ms": 3 * figures[_BARE] + 60}
        yield from (Row(line, figures[line], peers) for line in commands)
        figures = in_turn({"ours": initialize, _SDK: partial(python, _IMPORT_SDK)}, 7)
        yield Row("tm serve answers initialize", figures.pop("ours"), figures)
