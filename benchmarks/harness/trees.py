"""The real source trees that are measured, each a git repository, and edits to them."""

import itertools
import os
import resource
import shutil
import sys
import tempfile
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.harness.measure import output

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "benchmarks"
REPOSITORIES = CACHE / "repositories"
DJANGO = "django==5.2.20"
LINUX = "linux-source-6.1"


def _django(folder):
    output(sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, DJANGO)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder / "django"


def _linux(folder):
    output("apt-get", "download", LINUX, cwd=folder)
    output("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder)
    output("tar", "-xf", folder / "usr" / "src" / f"{LINUX}.tar.xz", "-C", folder)
    # Debian ends the file with a block that ignores everything but its own packaging.
    rules = folder / LINUX / ".gitignore"
    rules.write_bytes(rules.read_bytes().partition(b"#\n# Debian packaging")[0])
    return folder / LINUX


TREES = {"django": _django, "linux": _linux}


def git(root, *words):
    who = "-c", "user.name=tm", "-c", "user.email=tm@localhost"
    environment = {"PATH": os.environ["PATH"]}
    return output("git", "-C", root, *who, "-c", "gc.auto=0", *words, env=environment)


def commit_all(root):
    """Make it a repository like a fresh clone, with every file tracked and in one pack."""
    git(root, "init", "-qb", "main")
    # This setting writes a pack and no loose objects, in time that is quadratic in their number.
    for name in sorted({*os.listdir(root)} - {".git"}):
        git(root, "-c", "core.bigFileThreshold=1", "add", "-f", name)
    git(root, "commit", "-qm", "start")
    git(root, "repack", "-adq", "--window=0")


def _walk(root):
    for folder, below, names in os.walk(root):
        below[:] = set(below) - {".git", ".jj"}
        yield from (f"{folder}/{name}" for name in names)


def warm(root):
    """Read every file, so that whoever goes first does not fill the cache for the rest."""
    # A virtual machine may drop the start of a cold tree before its end has been read.
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
        for path in _walk(root):
            with suppress(OSError), open(path, "rb", buffering=0) as file:
                file.readall()
        if resource.getrusage(resource.RUSAGE_SELF).ru_inblock == before:
            return


class Tree:
    """One of `TREES`. It is measured in place, so every edit is taken back afterwards."""

    def __init__(self, name):
        self.root = REPOSITORIES / name
        if not self.root.exists():
            print(f"Fetching the {name} tree into {self.root}", file=sys.stderr)
            REPOSITORIES.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=CACHE) as folder:
                commit_all(fetched := TREES[name](Path(folder)))
                fetched.rename(self.root)
        self.files = sorted(path.removeprefix(f"{self.root}/") for path in _walk(self.root))
        self._edits = itertools.count()

    def sample(self, count):
        """Source files from all over the tree, the same on every run."""
        sources = [path for path in self.files if path.endswith((".py", ".c"))]
        step = len(sources) // (2 * count)
        plain = [path for path in sources[step // 2 :: step] if not (self.root / path).is_symlink()]
        return plain[:: len(plain) // count][:count]

    def copy_to(self, folder, *, with_git=True):
        left_out = shutil.ignore_patterns(".jj", *([] if with_git else [".git"]))
        return shutil.copytree(self.root, folder, symlinks=True, ignore=left_out)

    def warm(self):
        warm(self.root)

    def read(self, path):
        return (self.root / path).read_bytes()

    @contextmanager
    def editing(self, paths):
        """Gives a function that adds a line, never seen before, to the files that it is given."""
        originals = {path: self.read(path) for path in paths}

        def edit(*chosen):
            for path in chosen:
                (self.root / path).write_bytes(originals[path] + b"# %d\n" % next(self._edits))

        try:
            yield edit
        finally:
            for path, data in originals.items():
                (self.root / path).write_bytes(data)
