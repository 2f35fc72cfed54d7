"""How far a failure rests on a package that is not the project's own."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from agent_time_machine.store.dependencies.ecosystems import MANAGERS
from agent_time_machine.store.dependencies.listings import Listing, canonical, read_listing
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.model.paths import decode_path, encode_path, parents
from agent_time_machine.store.syntax.source import Source

# On the scale of `evidence`, where a small edit to the function under test scores 5 to 10.
_FAILS_IN_IT, _USED, _ONLY_IMPORTED, _ONLY_RUNS_THE_TEST = 200.0, 7.0, 0.08, 0.04
# What is left of that for each step from a package to one that it needs.
_NEEDED = 0.5
_IN_ANOTHER_FOLDER = 0.1
_PACKAGE_IN_PATH = {
    "javascript": re.compile(r".*node_modules/((?:@[^/]++/)?[^/]++)"),
    "python": re.compile(r".*(?:site|dist)-packages/(\w++)"),
    "rust": re.compile(r".*registry/src/[^/]++/([\w-]+?)-\d++\."),
    "go": re.compile(r".*pkg/mod/([^@]++)@"),
}
_NOT_THERE = re.compile(
    r"(?:No module named|Cannot find (?:module|package)|import name '\w++' from|module"
    r"|unresolved import|provides package) ['\"`]?([\w@./-]++)"
)


class Use(NamedTuple):
    weight: float
    reason: str
    # The file that imports it, if any does.
    path: str = ""

    @property
    def is_direct(self) -> bool:
        return self.weight >= _FAILS_IN_IT

    @property
    def is_reached(self) -> bool:
        return self.weight > _ONLY_IMPORTED


class Reliance:
    """For the packages of one language."""

    def __init__(self, scene: FailureContext, language: str) -> None:
        self._scene, self._language = scene, language
        self.listing = cache(self._listing)

    def on(self, package: str, folder: str = "") -> Use | None:
        """`folder` is the one whose code the package is installed for."""
        found, seen, chain = [], {package}, [(package, 1.0)]
        for name, share in chain:
            for use in self._uses_of(name):
                is_inside = not (folder and use.path) or use.path.startswith(f"{folder}/")
                # Python's requirements may lie anywhere, as in `deploy/`.
                if is_inside or self._language == "python":
                    weight = use.weight * share * (1 if is_inside else _IN_ANOTHER_FOLDER)
                    needs = f", which needs {package}" * (name != package)
                    found.append(Use(weight, use.reason + needs))
            users = sorted(self._needed_by.get(name, set()) - seen)
            chain += [(user, share * _NEEDED) for user in users]
            seen.update(users)
        return max(found, default=None)

    def pinned(self, package: str) -> str:
        """The one version that today's files give it, if they do."""
        versions = {one for listing in self._listed for one in listing.versions.get(package, ())}
        exact = [one for one in versions if is_exact(one)]
        return exact[0] if len(exact) == 1 else ""

    def _listing(self, path: str, oid: bytes) -> Listing | None:
        return read_listing(path, self._scene.files.version(path, oid).text if oid else "")

    def _uses_of(self, package: str) -> Iterator[Use]:
        if self._language == "go":
            modules = {one for one in self._uses if f"{one}/".startswith(f"{package}/")}
        elif self._language == "python":
            from agent_time_machine.store.dependencies.environments import likely_modules

            modules = self._installed[1].get(package) or likely_modules(package)
        else:
            modules = {package}
        return (use for module in modules for use in self._uses.get(module, ()))

    @cached_property
    def _uses(self) -> dict[str, list[Use]]:
        found: dict[str, list[Use]] = {}
        for module, use in (*self._in_output(), *self._imported()):
            found.setdefault(canonical(module), []).append(use)
        return found

    def _in_output(self) -> Iterator[tuple[str, Use]]:
        scene = self._scene
        for spelt in _NOT_THERE.findall(scene.errors):
            module = self._top(spelt)
            yield module, Use(_FAILS_IN_IT, f"the error is about {module}")
        for case in (each.case for each in scene.failing):
            # An assertion fails in its library, and the frames outside the test are its runner's.
            is_inside = not re.match(r"(?i)assert|expect|error: expect", case.error)
            for frame in case.frames:
                is_inside = is_inside and not scene.files.locate(frame.path)
                if found := _PACKAGE_IN_PATH[self._language].match(frame.path):
                    weight = _FAILS_IN_IT if is_inside else _ONLY_RUNS_THE_TEST
                    where = "it fails inside" if is_inside else "the traceback passes through"
                    yield found[1], Use(weight, f"{where} {found[1]}")

    def _imported(self) -> Iterator[tuple[str, Use]]:
        graph, reaches = self._scene.graph, self._scene.reaches
        # How near the failure is to each name, in each file that mentions it.
        near: dict[tuple[str, str], float] = {}
        for definition, weight in (pair for reach in reaches for pair in reach.definitions.items()):
            for name in definition.names if definition.kind != "module" else ():
                key = definition.source.path, name
                near[key] = max(near.get(key, 0), weight)
        for path, source in graph.sources.items():
            if path not in graph.distance or source.language != self._language:
                continue
            for module, name in _imports(source):
                weight = near.get((path, name), 0.0)
                if not graph.distance[path]:  # A script has its failing code at the top level.
                    weight = max([weight, *(reach.names.get(name, 0) for reach in reaches)])
                top, is_used = self._top(module), weight * _USED > _ONLY_IMPORTED
                how = "the failing code uses" if is_used else "the failing code imports"
                yield top, Use(max(weight * _USED, _ONLY_IMPORTED), f"{how} {top} in {path}", path)

    def _top(self, module: str) -> str:
        if self._language == "javascript":
            return "/".join(module.split("/")[: 1 + module.startswith("@")])
        return module if self._language == "go" else module.partition(".")[0]

    @cached_property
    def _needed_by(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for listing in (*self._listed, self._installed[0]):
            for name, needs in listing.needs.items():
                for needed in needs:
                    found.setdefault(needed, set()).add(name)
        return found

    @cached_property
    def _folders(self) -> list[str]:
        """Those above the failing files, the deepest first."""
        starts = (path for path, steps in self._scene.graph.distance.items() if not steps)
        above = {decode_path(up) for path in starts for up in parents(encode_path(path))}
        return sorted(above | {""}, key=lambda folder: (-len(folder), folder))

    @cached_property
    def _listed(self) -> list[Listing]:
        names = [name for one in MANAGERS if one.language == self._language for name in one.locks]
        names += {"python": ["requirements.txt", "pyproject.toml"]}.get(self._language, [])
        names += {"javascript": ["package.json"]}.get(self._language, [])
        paths = (f"{folder}/{name}".lstrip("/") for folder in self._folders for name in names)
        entries = ((path, self._scene.files.entry(path)) for path in paths)
        listings = (self.listing(p, e.oid) for p, e in entries if e and self._scene.files.has(p))
        return [*filter(None, listings)]

    @cached_property
    def _installed(self) -> tuple[Listing, dict[str, set[str]]]:
        if self._language != "python":
            return Listing(), {}
        from agent_time_machine.store.dependencies.environments import installed_in

        return installed_in(self._scene.files.privacy.workspace.root / self._folders[0])


def is_exact(version: str) -> bool:
    return re.fullmatch(r"v?\d[\w.+!-]*", version) is not None


def _imports(source: Source) -> Iterator[tuple[str, str]]:
    """Each module, with each name by which the file knows it or a part of it."""
    if source.language == "rust":
        yield from ((name, name) for name in set(re.findall(r"\b(\w++)::", source.text)))
        for crate, rest in re.findall(r"\buse (\w++)::([^;]*+)", source.text):
            yield from ((crate, name) for name in re.findall(r"\w++", rest))
    for module, name, alias in source.imports:
        if module and not module.startswith("."):
            yield module, alias or name or re.sub(r"[/.]v\d++$", "", module).rpartition("/")[2]
