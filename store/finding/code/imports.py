"""The project's files that one file brings in."""

import posixpath
import re
from collections.abc import Iterator

from agent_time_machine.store.finding.code.files import Files, is_test_file
from agent_time_machine.store.syntax.source import Source

_JAVASCRIPT_ENDS = [
    middle + end
    for middle in ("", "/index")
    for end in ("", ".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".json")
]


def imported(files: Files, source: Source) -> list[str]:
    finder = _FINDERS.get(source.language)
    found = finder(files, source, posixpath.dirname(source.path)) if finder else ()
    return [path for path in dict.fromkeys(found) if path != source.path and files.has(path)]


def aliases(source: Source) -> dict[str, str]:
    """The names that it gives to what it imports, each with the original."""
    return {
        alias: name or re.split(r"[/.]", re.sub(r"\.[cm]?[jt]sx?$", "", module))[-1]
        for module, name, alias in source.imports
        if alias
    }


def _modules(source: Source) -> list[str]:
    return list(dict.fromkeys(each.module for each in source.imports if each.module))


def _above(folder: str) -> list[str]:
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]


def _python(files: Files, source: Source, folder: str) -> Iterator[str]:
    above = _above(folder)
    if is_test_file(source.path):
        yield from (posixpath.join(each, "conftest.py") for each in above)
    roots = [posixpath.join(each, inner) for each in above for inner in ("", "src", "lib")]
    named: dict[str, list[str]] = {}
    for module, name, _ in source.imports:
        named.setdefault(module, []).extend(filter(None, [name]))
    for module, names in named.items():
        parts = [part for part in module.split(".") if part]
        dots = len(module) - len(module.lstrip("."))
        for root in above[dots - 1 : dots] if dots else roots:
            top = posixpath.join(root, *parts[:1]).rstrip("/")
            if files.has(f"{top}.py") or files.entry(top):
                stem = posixpath.join(root, *parts).rstrip("/")
                is_package = files.entry(stem) is not None
                inner = [posixpath.join(stem, name) for name in names if is_package]
                for each in (stem, *inner, top):
                    yield from (f"{each}.py", posixpath.join(each, "__init__.py"))
                if is_package or files.has(f"{stem}.py"):
                    break


def _javascript(files: Files, source: Source, folder: str) -> Iterator[str]:
    for spelt in _modules(source):
        if spelt.startswith("."):
            stems = [posixpath.normpath(posixpath.join(folder, spelt))]
            manifest = files.source(posixpath.normpath(f"{stems[0]}/package.json")).text
            stems += [f"{stems[0]}/{main}" for main in re.findall(r'"main": *"(.*?)"', manifest)]
        else:  # An alias for a folder of sources, if it is ours at all.
            tail = re.sub(r"^[@~#]/?", "", spelt)
            stems = [
                posixpath.join(up, inner, tail) for up in _above(folder) for inner in ("src", "")
            ]
        stems += [stem.removesuffix(".js") for stem in stems]
        tried = (posixpath.normpath(stem + end) for stem in stems for end in _JAVASCRIPT_ENDS)
        yield next(filter(files.has, tried), "")


def _go(files: Files, source: Source, folder: str) -> Iterator[str]:
    folders = [folder]
    module = next((up for up in _above(folder) if files.has(posixpath.join(up, "go.mod"))), "")
    declared = re.search(r"(?m)^module (\S++)", files.source(posixpath.join(module, "go.mod")).text)
    for spelt in _modules(source):
        if declared and f"{spelt}/".startswith(f"{declared[1]}/"):
            folders.append(posixpath.join(module, spelt[len(declared[1]) + 1 :]).rstrip("/"))
    for path in (path for each in folders for path in files.beside(each)):
        if path.endswith(".go") and (is_test_file(source.path) or not path.endswith("_test.go")):
            yield path


def _rust(files: Files, source: Source, folder: str) -> Iterator[str]:
    for name in _modules(source):
        for stem in (posixpath.join(folder, name), f"{source.path.removesuffix('.rs')}/{name}"):
            yield from (f"{stem}.rs", f"{stem}/mod.rs")
    for up in _above(folder):
        yield from (posixpath.join(up, f"src/{root}.rs") for root in ("lib", "main"))


def _c(files: Files, source: Source, folder: str) -> Iterator[str]:
    for spelt in _modules(source):
        yield files.locate(spelt, folder) or ""
    if source.path.endswith((".h", ".hpp", ".hh")):
        for end in (".c", ".cc", ".cpp"):
            yield from files.ending_with(source.stem + end)


def _java(files: Files, source: Source, folder: str) -> Iterator[str]:
    extension = source.path.rpartition(".")[2]
    for name in sorted(set(re.findall(r"\b[A-Z]\w++", source.text))):
        yield from files.ending_with(f"{name}.{extension}")


_FINDERS = {
    "python": _python,
    "javascript": _javascript,
    "go": _go,
    "rust": _rust,
    "c": _c,
    "java": _java,
}
