import argparse
import importlib
import importlib.util
import os
import pkgutil
import platform
import sys

import benchmarks
from benchmarks.harness.bench import open_bench
from benchmarks.harness.measure import Failed
from benchmarks.harness.trees import TREES


def discover():
    return {
        found.name: importlib.import_module(f"benchmarks.{found.name}")
        for found in pkgutil.iter_modules(benchmarks.__path__)
        if not found.ispkg and not found.name.startswith("_")
    }


def programs():
    """The benchmarks that bring their own projects and options, and so run alone."""
    return {
        found.name: importlib.import_module(f"benchmarks.{found.name}")
        for found in pkgutil.iter_modules(benchmarks.__path__)
        if found.ispkg and importlib.util.find_spec(f"benchmarks.{found.name}.__main__")
    }


def listed(modules):
    return "\n".join(f"  {name:15}{each.__doc__.splitlines()[0]}" for name, each in modules.items())


def main():
    modules = discover()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Run tm and its peers in turn on the same trees, and print the ratios.",
        epilog=f"benchmarks:\n{listed(modules)}\n\n"
        f"run alone, as `python -m benchmarks.NAME`:\n{listed(programs())}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help="default: all")
    parser.add_argument("--tree", action="append", choices=TREES, help="default: all")
    parser.add_argument("--rounds", type=int, default=21, help="timings behind each median")
    parser.add_argument("--no-peers", action="store_true", help="measure only tm")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in modules]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(modules)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}. "
        "A ratio is the peer's figure over ours: above 1, we are ahead."
    )
    failed = False
    for tree in options.tree or TREES:
        with open_bench(tree, options.rounds, with_peers=not options.no_peers) as bench:
            print(f"\n{tree}, {len(bench.tree.files):,} files", flush=True)
            for name in options.names or modules:
                try:
                    for row in modules[name].run(bench):
                        print(row, flush=True)
                except Failed as error:
                    print(f"  {name} FAILED: {error}", flush=True)
                    failed = True
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as error:
        sys.exit(f"benchmarks: {error}")
