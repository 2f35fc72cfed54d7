"""Real projects with their own tests, fetched once from their registries."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.measure import output
from benchmarks.harness.trees import CACHE

FOLDER = CACHE / "accuracy"
NODE_MODULES = FOLDER / "node" / "node_modules"
# What the JavaScript projects and their tests import, and the parser that edits them.
_NODE_PACKAGES = """
    acorn@8.19.2 tape@5.11.0 ajv@8 side-channel@1 es-define-property@1 es-value-fixtures@1
    for-each@0.3 has-bigints@1 has-override-mistake@1 has-property-descriptors@1 has-proto@1
    has-symbols@1 iconv-lite@0.5 mock-property@1 object-inspect@1 safer-buffer@2
    error-cause@1 string.prototype.repeat@1
"""
_MEMORY = 2 << 30


class Project(NamedTuple):
    name: str
    version: str
    # Globs: the files that are edited, and for JavaScript the tests.
    sources: tuple[str, ...]
    tests: str = ""

    @property
    def is_python(self):
        return not self.tests

    @property
    def original(self):
        folder = FOLDER / f"{self.name}-{self.version}"
        if not folder.exists():
            _fetch(self, folder)
        return folder

    def source_files(self):
        found = {path for pattern in self.sources for path in self.original.glob(pattern)}
        return sorted(str(path.relative_to(self.original)) for path in found)

    def command(self, *options):
        if self.is_python:
            pytest = [sys.executable, "-m", "pytest", "-q", "-o", "addopts=", "--disable-warnings"]
            return [*pytest, "-p", "no:cacheprovider", *options]
        return ["node", str(NODE_MODULES / "tape" / "bin" / "tape"), self.tests]

    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": "src",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "NODE_PATH": str(NODE_MODULES),
            "NODE_OPTIONS": "--max-old-space-size=1024",
            "LANG": "C.UTF-8",
        }

    @contextmanager
    def copy(self):
        """Outside this repository, whose own settings pytest would otherwise find."""
        with tempfile.TemporaryDirectory(prefix="tm-accuracy-") as folder:
            yield Path(shutil.copytree(self.original, Path(folder).resolve() / self.name))

    def test(self, root, *options, seconds=60):
        """The exit status, None after too long, and the output."""

        def limit_memory():
            if self.is_python:
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))

        with subprocess.Popen(
            self.command(*options),
            cwd=root,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=limit_memory,
        ) as child:
            try:
                said = child.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                return None, ""
        return child.returncode, said.decode(errors="replace")


# The ranking was adjusted while looking at these.
TUNING = [
    Project("h11", "0.16.0", ("h11/_*.py",)),
    Project("isodate", "0.7.2", ("src/isodate/*.py",)),
    Project("schema", "0.7.8", ("schema/*.py",)),
    Project("toolz", "1.2.0", ("toolz/*.py",)),
    Project("qs", "6.17.2", ("lib/*.js",), "test/*.js"),
    Project("parse", "1.22.4", ("parse/*.py",)),
    Project("pathspec", "1.1.1", ("pathspec/*.py", "pathspec/patterns/**/*.py")),
    Project("semver", "3.2.2", ("src/semver/*.py",)),
    Project("voluptuous", "0.16.0", ("voluptuous/*.py",)),
    Project("fast-uri", "4.2.4", ("index.js", "lib/*.js"), "test/*.test.js"),
]
# It was not adjusted to these. Once a project's misses have been studied, move it above.
HELD_OUT = [
    Project("cachetools", "8.0.5", ("src/cachetools/*.py",)),
    Project("hyperframe", "6.2.1", ("src/hyperframe/*.py",)),
    Project("rfc3986", "2.0.0", ("src/rfc3986/*.py",)),
    Project("tinydb", "4.9.0", ("tinydb/*.py",)),
    Project("object-inspect", "1.13.4", ("index.js",), "test/*.js"),
]


def _fetch(project, folder):
    print(f"Fetching {project.name} into {folder}", file=sys.stderr)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        if project.is_python:
            pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", scratch]
            output(*pip, "--no-binary", project.name, f"{project.name}=={project.version}")
        else:
            if not NODE_MODULES.exists():
                npm = ["npm", "install", "--ignore-scripts", "--prefix", NODE_MODULES.parent]
                output(*npm, *_NODE_PACKAGES.split())
            output("npm", "pack", f"{project.name}@{project.version}", cwd=scratch)
        with tarfile.open(next(Path(scratch).iterdir())) as archive:
            archive.extractall(f"{scratch}/unpacked", filter="data")
        next(Path(scratch, "unpacked").iterdir()).rename(folder)
