"""What carrying costs. Content comes from memory, so the time to read it is not in the figures.

python -m benchmarks.undo_accuracy.cost
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agent_time_machine.store.changes import Blobs, Lineage, Step, blame, carry, resolve, total

_ROWS = {
    "distinct": lambda n: b"%d,%d,a row of an ordinary length\n" % (n, n * 7919 % 1000),
    "repeated": lambda n: b"0,0,0\n",
    "periodic": lambda n: b"%d,0,0\n" % (n % 7),
}


def history(count, shared=False):
    """Each step edits one line of a Python file of 1,500. Only the first touches its own.

    With `shared`, every other step edits the second half of the file, and the rest the first.
    """
    rng = random.Random(0)
    lines = []
    for n in range(375):
        lines += [f"def f{n}(x):\n", f"    y = load(x, {n})\n", f"    return y + {n}\n", "\n"]
    versions = ["".join(lines).encode()]
    for number in range(count):
        function = rng.randrange(180) + 190 * (number % 2) if shared else rng.randrange(375)
        at = 4 * function + 2 if number else 701
        lines[at] = f"    return y + {number} * x\n" if number else "    y = load(x, None)\n"
        versions.append("".join(lines).encode())
    steps = [Step(str(n), {b"a.py": (b"%d" % n, b"%d" % (n + 1))}) for n in range(count)]
    return steps, Blobs(lambda oid: versions[int(oid)])


def undo(steps, chosen, blobs):
    started = time.process_time()
    did, since = total(steps, chosen, blobs)
    resolved = resolve(carry(did.inverse(), since), blobs)
    return time.process_time() - started, resolved


def timed(count, chosen, shared=False):
    histories = (history(count, shared) for _ in range(3))
    return min(undo(steps, chosen, blobs)[0] for steps, blobs in histories)


def large(kind, folder):
    """The call edits both ends of 20 MB, and later work the middle."""
    row = _ROWS[kind]
    count = 20_000_000 // len(row(500_000))
    for name, edited in enumerate([(), (3, count - 3), (3, count // 2, count - 3), (count // 2,)]):
        with open(folder / str(name), "wb") as file:
            file.writelines(b"edit %d\n" % n if n in edited else row(n) for n in range(count))
    started = time.perf_counter()
    git = subprocess.run(
        ["git", "merge-file", "-p", "2", "1", "0"], cwd=folder, stdout=subprocess.PIPE
    )
    seconds = time.perf_counter() - started
    is_right = git.stdout == (folder / "3").read_bytes()
    print(f"20 MB of {kind} rows: git {seconds:.2f} s, right: {is_right}; ", end="", flush=True)
    subprocess.run([sys.executable, "-m", __spec__.name, folder], check=True)


def merge_alone(folder):
    started = time.perf_counter()
    blobs = Blobs(lambda oid: (folder / oid.decode()).read_bytes())
    steps = [Step(str(n), {b"a.csv": (b"%d" % n, b"%d" % (n + 1))}) for n in range(2)]
    merged = blobs.data(undo(steps, {"0"}, blobs)[1].files[b"a.csv"])
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"tm {seconds:.2f} s, {peak} MB, right: {merged == (folder / '3').read_bytes()}")


def main():
    for kind in _ROWS:
        with tempfile.TemporaryDirectory() as folder:
            large(kind, Path(folder))
    print(f"One call through 1,000 later steps: {timed(1001, {'0'}):.3f} s")
    for name, stride in (("in a row", 1), ("with another's edit to the file after each", 2)):
        few, many = (
            timed(n * stride, {*map(str, range(0, n * stride, stride))}, stride > 1)
            for n in (50, 500)
        )
        print(f"50 and 500 calls {name}: {few:.3f} s, {many:.3f} s, {many / few:.1f} times")
    steps, blobs = history(1000)
    started = time.process_time()
    blame(b"a.py", b"1000", range(1, 1501), Lineage(steps, blobs))
    print(f"Blame of 1,500 lines over 1,000 steps: {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    merge_alone(Path(sys.argv[1])) if sys.argv[1:] else main()
