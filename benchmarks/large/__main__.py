import argparse
import filecmp
import itertools
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from agent_time_machine.store.workspace import disk_usage
from benchmarks import large
from benchmarks.harness.measure import Failed, Row, check, output, timed
from benchmarks.harness.product import Hook, Product
from benchmarks.harness.trees import CACHE
from tests.hosts import installs

MB = 1 << 20
NAME = "video.bin"
IDLE = "with nothing being read"


class Restic:
    def __init__(self, folder, root):
        if not shutil.which("restic"):
            installs.apt("restic")
        self._repository, self._root = folder / "restic", root
        self._environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
        self._environment |= {"RESTIC_PASSWORD": "x", "RESTIC_REPOSITORY": str(self._repository)}
        self.run("init")

    def run(self, *arguments):
        return output("restic", "-q", *arguments, cwd=self._root, env=self._environment)

    def save(self):
        self.run("backup", ".")

    def used(self):
        return disk_usage(self._repository)


class PeakMemory:
    """The most that the processes with this HOME held together, from /proc, in MB."""

    def __init__(self, home):
        self._mark = f"HOME={home}".encode()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)
        self.mb = 0

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _sample(self):
        while not self._done.wait(0.1):
            self.mb = max(self.mb, sum(map(self._held, Path("/proc").glob("[0-9]*"))) / MB)

    def _held(self, process):
        try:
            if self._mark not in (process / "environ").read_bytes().split(b"\0"):
                return 0
            return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        except OSError:
            return 0


def write_noise(path, megabytes):
    with open(path, "wb") as file:
        file.writelines(os.urandom(MB) for _ in range(megabytes))


def overwrite(path):
    with open(path, "r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(os.urandom(4096))


def insert(path):
    with open(path, "rb") as old, open(path.with_suffix(".new"), "wb") as new:
        new.write(old.read(MB) + os.urandom(4096))
        shutil.copyfileobj(old, new)
    path.with_suffix(".new").replace(path)


def measured(work, home):
    os.sync()
    with PeakMemory(home) as memory:
        return timed(work)[0], memory.mb


def beside_restic(bench, megabytes):
    file, folder = bench.tree.root / NAME, bench.new_folder()
    restic = Restic(folder, bench.tree.root)
    with Product(bench) as tm:
        home = tm.environment["HOME"]

        def save():
            check(not tm.json("snapshot")["gaps"], "The file was not saved.")

        tm.run("stop")  # Or it would begin while the file is written, and restic is timed.
        write_noise(file, megabytes)
        theirs, ours = measured(restic.save, folder), measured(save, home)
        yield Row("first save", ours[0], {"restic": theirs[0]})
        yield Row("memory, all processes together", ours[1], {"restic": theirs[1]}, "MB")
        for change in (overwrite, insert):
            tm.run("stop")
            before = disk_usage(tm.home), restic.used()
            change(file)
            theirs, ours = measured(restic.save, folder), measured(save, home)
            yield Row(f"save after a 4 kB {change.__name__}", ours[0], {"restic": theirs[0]})
            added = (disk_usage(tm.home) - before[0]) / MB, (restic.used() - before[1]) / MB
            yield Row("  added to the store", added[0], {"restic": added[1]}, "MB")
        copies = folder / "ours", folder / "theirs"
        theirs = measured(lambda: restic.run("restore", "latest", "--target", copies[1]), folder)
        shutil.rmtree(copies[1])
        ours = measured(lambda: tm.run("restore", "last", "--to", copies[0], "--yes"), home)
        check(filecmp.cmp(copies[0] / NAME, file, shallow=False), "The copy differs.")
        yield Row("restore to a folder", ours[0], {"restic": theirs[0]})
        yield Row("  memory", ours[1], {"restic": theirs[1]}, "MB")
    shutil.rmtree(folder)


def hooks_meanwhile(bench):
    """Hooks around edits and commands, from the large file's arrival until it is in the store."""
    file = bench.tree.root / NAME
    size, aside = file.stat().st_size, file.replace(bench.new_folder() / NAME)
    with Product(bench) as tm:
        hook, source = Hook(tm, "large"), bench.tree.root / "app.py"
        turns = itertools.cycle(["app.py", None])

        def edit():
            time.sleep(0.05)
            return hook.around(next(turns), lambda: source.write_text(f"{time.time()}\n"))

        idle = [one for _ in range(30) for one in edit()]
        aside.replace(file)
        busy, give_up = [], time.monotonic() + 600
        while sum(pack.stat().st_size for pack in tm.home.rglob("objects/pack/*.pack")) < size:
            check(time.monotonic() < give_up, "The file was not saved.")
            busy += edit()
        yield Row(
            "a hook meanwhile, median", statistics.median(busy), {IDLE: statistics.median(idle)}
        )
        yield Row("a hook meanwhile, slowest", max(busy), {IDLE: max(idle)})


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.large", description=large.__doc__)
    parser.add_argument("--mb", type=int, default=1024, help="the file's size")
    options = parser.parse_args()
    print(
        f"{options.mb:,} MB of random bytes, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as scratch:

        def new_folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        tree = SimpleNamespace(root=new_folder(), warm=lambda: None)
        (tree.root / "app.py").write_text("\n")
        bench = SimpleNamespace(tree=tree, new_folder=new_folder)
        for rows in (beside_restic(bench, options.mb), hooks_meanwhile(bench)):
            for row in rows:
                print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failed as error:
        sys.exit(f"benchmarks: {error}")
