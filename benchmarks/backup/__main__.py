"""`tm brain sessions` beside the same work by sqlite3, zstd and age. It needs root, for Gitea."""

import argparse
import contextlib
import os
import random
import sqlite3
import statistics
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.harness.measure import Row, output
from benchmarks.harness.product import TM
from benchmarks.harness.trees import CACHE
from tests.hosts import installs
from tests.hosts.backup.gitea import Gitea, install
from tests.hosts.network import loopback_only

# `.backup` cannot write to a pipe.
PLAIN = (
    'sqlite3 agent/state.db ".backup copy.db"; zstd -q -T2 -c copy.db | age -r "$KEY" > copy.age'
)
THOROUGH = f"""{PLAIN}
test "$(sqlite3 copy.db 'PRAGMA integrity_check')" = ok
age -d -i key copy.age | zstd -dc | cmp - copy.db
git init -q work; mv copy.age work; git -C work -c core.compression=0 add copy.age
git -C work -c user.name=a -c user.email=a@example.com commit -qm sessions
git init -q --bare pushed.git
git -C work -c core.compression=0 push -q ../pushed.git HEAD:snapshots
"""
# A process starts with its parent's peak memory as its own, so a small one stands in between.
METER = """
import os, sys, time
start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def make_database(path, size):
    """Messages with a full-text index, like Hermes'. They are random cuts of Python's library."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("[!s]*/*.py"))
    text = "".join(source.read_text(errors="replace") for source in sources)
    dice = random.Random(0)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE sessions (id);"
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, session, content);"
            "CREATE INDEX by_session ON messages (session);"
            "CREATE VIRTUAL TABLE search USING fts5(content);"
        )
        while path.stat().st_size < size:
            session = dice.randbytes(8).hex()
            starts = [dice.randrange(len(text)) for _ in range(500)]
            cuts = [(text[start : start + dice.randrange(100, 6000)],) for start in starts]
            database.execute("INSERT INTO sessions VALUES (?)", (session,))
            database.executemany(f"INSERT INTO messages VALUES (NULL, '{session}', ?)", cuts)
            database.executemany("INSERT INTO search VALUES (?)", cuts)
            database.commit()
        database.execute("PRAGMA journal_mode = WAL")


def measured(command, **options):
    """Seconds on the clock, seconds of processor time, and the largest process in MB."""
    return [*map(float, output(sys.executable, "-IS", "-c", METER, *command, **options).split())]


def compare(folder, gitea, rounds):
    options = {"cwd": folder, "env": {"HOME": str(folder), "PATH": gitea.path, "TM_RECORDER": "0"}}
    output("age-keygen", "-o", "key", **options)
    options["env"]["KEY"] = output("age-keygen", "-y", "key", **options).decode().strip()
    (folder / "token").write_text(gitea.token)
    remotes = {"a folder": folder / "remote.git", "Gitea over HTTP": gitea.repository("brain")[0]}
    peers = {"sqlite3 .backup, zstd, age": PLAIN, "and check, decrypt, git push": THOROUGH}
    figures = {name: [] for name in (*remotes, *peers)}
    for name, remote in remotes.items():
        policy = [
            "--dir",
            "agent",
            "--remote",
            remote,
            "--identity",
            "key",
            "--token-file",
            "token",
        ]
        output(TM, "--home", name, "brain", "init", *policy, "--yes", **options)
    for _ in range(rounds):
        output("sqlite3", "agent/state.db", "INSERT INTO sessions VALUES (random())", **options)
        for name in remotes:
            figures[name].append(measured([TM, "--home", name, "brain", "sessions"], **options))
        for name, script in peers.items():
            output("rm", "-rf", "copy.db", "work", "pushed.git", **options)
            figures[name].append(measured(["bash", "-eo", "pipefail", "-c", script], **options))
    middle = {
        name: [*map(statistics.median, zip(*runs, strict=True))] for name, runs in figures.items()
    }
    for at, (what, unit) in enumerate([("time", "s"), ("processor time", "s"), ("memory", "MB")]):
        for name in remotes:
            theirs = {peer: middle[peer][at] for peer in peers}
            yield Row(f"{what}, to {name}", middle[name][at], theirs, unit)
    restore = [
        "brain",
        "restore",
        remotes["Gitea over HTTP"],
        "--dir",
        "new",
        "--sessions",
        "--yes",
    ]
    seconds, _, memory = measured([TM, "--home", "Gitea over HTTP", *restore], **options)
    yield Row("time, restoring from Gitea", seconds, unit="s")
    yield Row("memory, restoring from Gitea", memory, unit="MB")
    yield Row("size of the archive", (folder / "work/copy.age").stat().st_size / 2**20, unit="MB")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.backup", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024, help="the size of the database")
    parser.add_argument("--rounds", type=int, default=3, help="timings behind each median")
    options = parser.parse_args()
    programs = install()
    installs.apt("sqlite3")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as scratch, loopback_only():
        folder = Path(scratch)
        (folder / "agent").mkdir()
        (folder / "gitea").mkdir()
        make_database(folder / "agent/state.db", options.megabytes << 20)
        print(f"{options.megabytes:,} MB, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
        with Gitea(folder / "gitea", programs) as gitea:
            for row in compare(folder, gitea, options.rounds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
