"""A command that runs again what failed, for someone else to run.

Its words are fixed ones, files that exist, and names of plain characters. They are quoted too.
"""

import posixpath
import re
from collections.abc import Sequence

from agent_time_machine.store.finding.code.files import Files
from agent_time_machine.store.finding.failure_context import LocatedCase
from agent_time_machine.store.platform.typed_commands import VENV_PYTHON
from agent_time_machine.store.syntax.source import Definition

_PLAIN = re.compile(r"\w+(?:(?:::|\.)\w+)*")
_MOST_TESTS = 5
_JAVASCRIPT = {
    "jest": ["npx", "jest"],
    "vitest": ["npx", "vitest", "run"],
    "mocha": ["npx", "mocha"],
}


def verify_words(files: Files, runner: str, failing: Sequence[LocatedCase]) -> list[str] | None:
    tested = [_operand(each.file) for each in failing if each.file and each.file.isprintable()]
    tested = list(dict.fromkeys(tested))[:_MOST_TESTS]
    names = [each.case.function for each in failing if _PLAIN.fullmatch(each.case.function)]
    places = [place.path for each in failing for place in each.places if place.path.isprintable()]
    if runner == "pytest":
        chosen = dict.fromkeys(_pytest_id(each) for each in failing if each.file)
        few = len(chosen) <= _MOST_TESTS and all(map(str.isprintable, chosen))
        return [_python(files), "-m", "pytest", *(chosen if few else tested)]
    if runner == "unittest":
        ids = [i for i in dict.fromkeys(map(_unittest_id, failing)) if _PLAIN.fullmatch(i)]
        return [_python(files), "-m", "unittest", *ids[:_MOST_TESTS]]
    if runner in _JAVASCRIPT:
        return [*_JAVASCRIPT[runner], *tested]
    if (
        runner in ("tap", "node")
        and tested
        and names + [e.case.name for e in failing if e.case.name]
    ):
        return ["node", "--test", *tested]
    if runner in ("python", "node") and places:
        return [_python(files) if runner == "python" else "node", _operand(places[-1])]
    if runner == "tsc":
        return ["npx", "tsc", "--noEmit"]
    if runner == "go":
        folders = dict.fromkeys(posixpath.dirname(path) for path in tested or places)
        packages = [f"./{folder}".rstrip("/") for folder in folders] or ["./..."]
        pattern = "|".join(f"^{name}$" for name in list(dict.fromkeys(names))[:_MOST_TESTS])
        return ["go", "test", *packages, *(["-run", pattern] if pattern else [])]
    if runner == "cargo":
        own = [each.case.name for each in failing if _PLAIN.fullmatch(each.case.name)]
        return ["cargo", "test", *own[: len(own) == 1]]
    if runner == "junit":
        classes = [name for path in tested if _PLAIN.fullmatch(name := files.source(path).stem)]
        if files.has("pom.xml"):
            return ["mvn", "test", *([f"-Dtest={','.join(classes)}"] if classes else [])]
        gradle = "./gradlew" if files.has("gradlew") else "gradle"
        return [gradle, "test", *(word for name in classes for word in ("--tests", name))]
    if files.has("Makefile") and runner == "cc":
        return ["make"]
    if runner == "cc" and places:
        compiler = "cc" if places[0].endswith((".c", ".h")) else "c++"
        return [compiler, "-fsyntax-only", _operand(places[0])]
    return None


def _operand(path: str) -> str:
    """A file's name must not be taken for an option, or for a file of options."""
    return f"./{path}" if path.startswith(("-", "@", "+")) else path


def _python(files: Files) -> str:
    found = (f"{name}/{VENV_PYTHON}" for name in (".venv", "venv") if files.entry(name))
    return next(found, "python")


def _pytest_id(failing: LocatedCase) -> str:
    names: list[str] = []
    definition: Definition | None = failing.test
    while definition is not None and definition.parent is not None:
        names.insert(0, definition.name)
        definition = definition.parent
    # An inherited test goes by the class that ran it, and then only its file is sure to be right.
    classes = failing.case.name.partition("[")[0].split(".")[:-1]
    own = failing.test is not None and failing.test.source.path == failing.file
    sure = own and classes in ([], names[:-1])
    return "::".join([_operand(failing.file or ""), *names * sure])


def _unittest_id(failing: LocatedCase) -> str:
    name, where = failing.case.name, failing.case.where
    if where.startswith(("unittest.loader", "__main__")) or not failing.file:
        return (failing.file or "").removesuffix(".py").replace("/", ".")
    module = failing.file.removesuffix(".py").replace("/", ".")
    inside = where.partition(f"{module.rpartition('.')[2]}.")[2].removesuffix(f".{name}")
    return ".".join([module, inside, name]) if inside else module
