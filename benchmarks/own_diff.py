"""The diff of a 200-call prompt, against a plain diff of the same two states.

The figures are processor time. `tm` runs with no recorder, so one process does all the work.
"""

import random

from benchmarks.harness.history import Agent, marker
from benchmarks.harness.measure import Row, check, in_turn
from benchmarks.harness.product import TM
from benchmarks.undo_cost import metered

CALLS = 200
FILES = 20
_PLAIN = "tm diff FIRST^ LAST"


def run(bench):
    for every in (0, 10, 1):
        yield prompt(bench, every)


def prompt(bench, every):
    """After `every` calls, the person edits the file that the agent has just written."""
    tree, folder, choose = bench.on_a_copy().tree, bench.new_folder().resolve(), random.Random(0)
    tree.root = tree.root.resolve()
    paths = [path for path in tree.sample(10 * FILES) if tree.read(path).count(b"\n") > 60][:FILES]

    def edited(path, word):
        lines = (tree.root / path).read_bytes().splitlines(keepends=True)
        free = [at for at, line in enumerate(lines) if line.strip() and b"  # @" not in line]
        at = choose.choice(free)
        lines[at] = b"%s  # @%s\n" % (lines[at].rstrip(), word.encode())
        return b"".join(lines)

    with Agent(tree.root, folder / "home") as agent:
        agent.prompt("annotate the code")
        calls = []
        for number in range(1, CALLS + 1):
            path = choose.choice(paths)
            calls.append(agent.write(path, edited(path, marker(number))))
            if every and number % every == 0:
                (tree.root / path).write_bytes(edited(path, "by_hand"))
                agent.snapshot()

    def tm(*words):
        settings = {"HOME": folder / "user", "TM_HOME": folder / "home", "TM_RECORDER": "false"}
        return metered(TM, "diff", *words, cwd=tree.root, env=settings)

    patch = tm("--turn", calls[0])[2]
    check(patch.count(b"@step_") == CALLS and b"by_hand" not in patch, "It is not that work alone.")
    commands = {"own": ("--turn", calls[0]), _PLAIN: (f"{calls[0]}^", calls[-1])}
    spent = in_turn({name: lambda w=words: tm(*w)[0] for name, words in commands.items()}, 3)
    between = f", {CALLS // every} hand edits between" if every else ""
    return Row(f"diff of {CALLS} calls{between}", spent.pop("own"), spent)
