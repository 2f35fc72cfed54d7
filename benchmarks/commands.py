"""How long everyday commands take to answer, against starting a bare interpreter."""

import sys

from benchmarks.harness.measure import Row, check, output, timed
from benchmarks.harness.product import Product


def run(bench):
    paths = bench.tree.sample(20)
    with Product(bench) as tm, bench.tree.editing(paths) as edit:
        for path in paths:
            edit(path)
            tm.snapshot()

        def command(*arguments):
            elapsed, printed = timed(tm.run, *arguments)
            check(paths[-1].encode() in printed, f"tm {arguments[0]} missed the last change.")
            return elapsed

        def bare():
            return timed(lambda: output(sys.executable, "-c", "pass", env=tm.environment))[0]

        for arguments in (["list"], ["undo", "--dry-run"]):
            ours = bench.median(lambda arguments=arguments: command(*arguments))
            yield Row(f"tm {' '.join(arguments)}", ours, {"bare interpreter": bench.median(bare)})
