"""Two releases of each of some real projects, with their own tests, fetched once."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.measure import output
from benchmarks.harness.trees import CACHE

FOLDER = CACHE / "accuracy"
_COVERAGE = "coverage==7.6.10"
_MEMORY = 2 << 30
_PYTEST = "-m pytest -q -o addopts= -o filterwarnings= --disable-warnings -p no:cacheprovider"
# `node --test` starts a process for each file, which takes ten times as long.
_IN_ONE_PROCESS = "process.argv.slice(1).forEach(file => require('./' + file))"


class Project(NamedTuple):
    name: str
    old: str
    new: str
    # Globs: the files whose hunks are taken.
    sources: str
    # pytest, unittest, django, tape or node:test.
    runner: str = "pytest"
    # The runner's arguments. Those with a star are globs.
    tests: str = ""
    # What the project and its tests import.
    needs: str = ""

    @property
    def is_python(self):
        return self.runner in ("pytest", "unittest", "django")

    @property
    def original(self):
        """The newer release, whose tests are run."""
        return self.release(self.new)

    def release(self, version):
        return _made_once(f"{self.name}-{version}", lambda into: _fetch(self, version, into))

    def source_files(self):
        found = {path for glob in self.sources.split() for path in self.original.glob(glob)}
        return sorted(str(path.relative_to(self.original)) for path in found)

    def command(self, *options):
        """The options are pytest's. Of them, Python's other runners have only `-x`."""
        tests = []
        for word in self.tests.split():
            paths = sorted(self.original.glob(word)) if "*" in word else ()
            tests += [str(path.relative_to(self.original)) for path in paths] or [word]
        if self.runner == "pytest":
            return [sys.executable, *_PYTEST.split(), *options, *tests]
        stop = ["--failfast"] * ("-x" in options)
        if self.runner == "unittest":
            return [sys.executable, "-m", "unittest", *tests, *stop]
        if self.runner == "django":
            return [sys.executable, "tests/runtests.py", "--parallel=1", *stop, *tests]
        if self.runner == "tape":
            return ["node", str(self._libraries / "node_modules/tape/bin/tape"), *tests]
        return ["node", "-e", _IN_ONE_PROCESS, *tests]

    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": f"src:.:{self._libraries}",
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "NODE_PATH": str(self._libraries / "node_modules"),
            "NODE_OPTIONS": "--max-old-space-size=1024",
            "LANG": "C.UTF-8",
        }

    @property
    def _libraries(self):
        return _made_once(f"{self.name}-{self.new}-needs", lambda into: _install(self, into))

    @contextmanager
    def copy(self):
        """Outside this repository, whose own settings pytest would otherwise find."""
        with tempfile.TemporaryDirectory(prefix="tm-accuracy-") as folder:
            yield Path(shutil.copytree(self.original, Path(folder).resolve() / self.name))

    def test(self, root, *options, seconds, coverage=False):
        """The exit status, None after so many seconds of CPU, and the output."""
        command, environment = self.command(*options), self.environment()
        if coverage:
            tool = _made_once(
                _COVERAGE, lambda into: _install(self._replace(needs=_COVERAGE), into)
            )
            command[1:1] = ["-m", "coverage", "run", f"--rcfile={os.devnull}", "--include=./*"]
            environment["PYTHONPATH"] += f":{tool}"

        def limit():
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            if self.is_python:
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))

        # Node drops what it has not yet written to a pipe when it crashes.
        with (
            tempfile.TemporaryFile() as said,
            subprocess.Popen(
                command,
                cwd=root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=said,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=limit,
            ) as child,
        ):
            try:
                child.wait(timeout=10 * seconds)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
            if child.wait() == -signal.SIGKILL:
                return None, ""
            said.seek(0)
            return child.returncode, said.read().decode(errors="replace")


_TAPE = "tape@5.9.0"

# The ranking was adjusted while looking at these.
TUNING = [
    Project("h11", "0.9.0", "0.16.0", "h11/_*.py"),
    Project("toolz", "0.11.0", "1.0.0", "toolz/*.py"),
    Project("parse", "1.8.4", "1.20.2", "parse.py"),
    Project("pathspec", "0.9.0", "0.12.1", "pathspec/*.py pathspec/patterns/*.py"),
    Project("voluptuous", "0.11.5", "0.15.2", "voluptuous/*.py"),
    Project("sqlparse", "0.3.0", "0.5.3", "sqlparse/**/*.py"),
    Project(
        *("tomlkit", "0.11.0", "0.13.2", "tomlkit/*.py"),
        tests="tests/test_api.py tests/test_items.py tests/test_toml_document.py",
    ),
    Project("click", "8.0.0", "8.1.8", "src/click/*.py"),
    Project("mistune", "3.0.0", "3.1.3", "src/mistune/**/*.py"),
    Project(
        *("qs", "6.5.3", "6.13.0", "lib/*.js", "tape", "test/*.js"),
        needs=f"""{_TAPE} side-channel@1.0.6 es-value-fixtures@1.4.2 for-each@0.3.3
            has-bigints@1.0.2 has-override-mistake@1.0.1 has-property-descriptors@1.0.2
            has-proto@1.0.3 has-symbols@1.0.3 iconv-lite@0.5.2 mock-property@1.1.0
            object-inspect@1.13.2 safer-buffer@2.1.2""",
    ),
    Project(
        *("fast-uri", "2.1.0", "3.0.6", "index.js lib/*.js", "tape", "test/*.test.js"),
        needs=f"{_TAPE} ajv@8.17.1 uri-js@4.4.1",
    ),
    Project(
        *("networkx", "2.6.3", "3.4.2"),
        sources="""networkx/algorithms/shortest_paths/*.py networkx/algorithms/dag.py
            networkx/algorithms/operators/*.py networkx/classes/*.py networkx/utils/*.py""",
        tests="""networkx/algorithms/shortest_paths/tests networkx/algorithms/operators/tests
            networkx/classes/tests/test_function.py networkx/algorithms/tests/test_dag.py""",
    ),
    Project(
        *("docutils", "0.17.1", "0.21.2", "docutils/*.py docutils/parsers/rst/*.py", "unittest"),
        tests="test/test_nodes.py test/test_parsers/test_rst/test_[b-f]*s.py",
    ),
]
# It was not adjusted to these. Once a project's misses have been studied, move it above.
HELD_OUT = [
    Project(
        *("django", "4.2", "5.2", "django/forms/*.py django/template/**/*.py django/utils/*.py"),
        runner="django",
        tests="""forms_tests.field_tests template_tests.filter_tests utils_tests.test_text
            utils_tests.test_html utils_tests.test_http utils_tests.test_dateparse""",
        needs="asgiref==3.8.1 sqlparse==0.5.3",
    ),
    Project("pyflakes", "2.2.0", "3.2.0", "pyflakes/*.py", "unittest", "discover pyflakes"),
    Project(
        *("markdown", "3.3", "3.7", "markdown/**/*.py", "unittest", "discover tests"),
        needs="pyyaml==6.0.2",
    ),
    Project("tinydb", "4.0.0", "4.8.2", "tinydb/*.py", needs="pyyaml==6.0.2"),
    Project("rfc3986", "1.2.0", "2.0.0", "src/rfc3986/*.py", tests="tests/test_[abinv]*.py"),
    Project("tabulate", "0.8.3", "0.8.10", "tabulate.py"),
    Project("hyperframe", "5.2.0", "6.1.0", "src/hyperframe/*.py"),
    Project(
        *("object-inspect", "1.6.0", "1.13.4", "index.js", "tape", "test/*.js"),
        needs=f"""{_TAPE} error-cause@1.0.8 es-value-fixtures@1.7.1 for-each@0.3.4
            functions-have-names@1.2.3 globalthis@1.0.4 has-symbols@1.1.0 has-tostringtag@1.0.2
            make-arrow-function@1.2.0 mock-property@1.1.0 safer-buffer@2.1.2 semver@6.3.1
            string.prototype.repeat@1.0.0""",
    ),
    Project(
        *("find-my-way", "7.0.0", "9.3.0", "index.js lib/**/*.js", "node:test"),
        # Not methods.test.js or shorthands.test.js, which fail on Node 20, nor the servers.
        tests="test/[!ms]*.test.js test/ma*.test.js test/s[!eh]*.test.js",
        needs="""fast-deep-equal@3.1.3 fast-querystring@1.1.2 safe-regex2@5.0.0 proxyquire@2.1.3
            rfdc@1.4.1""",
    ),
    Project(
        *("protocol-buffers-schema", "3.1.0", "3.6.0", "*.js", "tape", "test/*.js"),
        needs="tape@4.17.0",
    ),
]


def _made_once(name, make):
    folder = FOLDER / name
    if not folder.exists():
        print(f"Fetching {name}", file=sys.stderr, flush=True)
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            make(Path(scratch)).rename(folder)
    return folder


def _fetch(project, version, scratch):
    if project.is_python:
        # Of the older release only the sources are wanted, and a wheel needs no build.
        source = ["--no-binary", project.name] * (version == project.new)
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", scratch]
        output(*pip, *source, f"{project.name}=={version}")
    else:
        output("npm", "pack", f"{project.name}@{version}", cwd=scratch)
    (archive,) = scratch.iterdir()
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            wheel.extractall(scratch / "unpacked")
        return scratch / "unpacked"
    with tarfile.open(archive) as tar:
        tar.extractall(scratch / "unpacked", filter="data")
    return next((scratch / "unpacked").iterdir())


def _install(project, scratch):
    (folder := scratch / "needs").mkdir()
    if not project.is_python:
        output("npm", "install", "--ignore-scripts", "--prefix", folder, *project.needs.split())
    elif project.needs:
        output(sys.executable, "-m", "pip", "install", "-q", "-t", folder, *project.needs.split())
    return folder
