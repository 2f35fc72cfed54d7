"""What a manifest or a lock file says: which packages, at which versions, and who needs whom."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

_REQUIREMENT = re.compile(r"\s*+([A-Za-z0-9][\w.-]*+)\s*+(?:\[[^\]]*+\])?\s*+([<>=!~@(][^;#\\]*+)?")
_QUOTED_REQUIREMENT = re.compile(
    r"""["'\s]([A-Za-z0-9][\w.-]*+(?:\[[^\]]*+\])? ?[<>=!~]=[\w.*,<>=! ]++)"""
)
_NODE_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_CARGO_SECTIONS = ("dependencies", "dev-dependencies", "build-dependencies")
# A package and its version, as a key of pnpm's, yarn's or bun's: `'@scope/a@1.0(peer@2)':`
_AT_VERSION = re.compile(r"""["']?/?((?:@[^/@]++/)?[^@/"':]++)[@/]([^"'(:,]*+)""")


@dataclass
class Listing:
    versions: dict[str, set[str]] = field(default_factory=dict)
    needs: dict[str, set[str]] = field(default_factory=dict)
    # All else that it says, such as scripts and settings. Only good for comparing.
    rest: object = None

    def add(self, name: str, version: object, needs: Iterable[str] = ()) -> None:
        spelt = version if isinstance(version, str) else json.dumps(version, sort_keys=True)
        self.versions.setdefault(canonical(name), set()).add(spelt.strip().removeprefix("=="))
        self.needs.setdefault(canonical(name), set()).update(map(canonical, needs))


def canonical(name: str) -> str:
    """`Foo_Bar` and `foo-bar` are one package."""
    return name.lower().replace("_", "-")


def requirement(text: str) -> tuple[str, str] | None:
    """ "Flask[async]>=3; python_version>'3'" is ("Flask", ">=3")."""
    found = _REQUIREMENT.match(text)
    if found is None or text[found.end() :].strip()[:1] not in ("", ";", "#", "\\", "-"):
        return None
    return found[1], (found[2] or "").partition(" -")[0].replace(" ", "").strip("()")


def read_listing(path: str, text: str) -> Listing | None:
    """None if it cannot be understood. A file that is not there lists nothing."""
    listing = Listing()
    try:
        if text.strip():
            _READERS.get(path.rpartition("/")[2], _requirements)(text, listing)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        return None
    return listing


def _package_json(text: str, listing: Listing) -> None:
    listing.rest = document = json.loads(text)
    for section in (*_NODE_SECTIONS, "overrides", "resolutions"):
        for name, version in document.pop(section, {}).items():
            listing.add(name.removeprefix("**/"), version)


def _package_lock(text: str, listing: Listing) -> None:
    document = json.loads(text)
    for place, package in document.get("packages", {}).items():
        if "node_modules/" in place:
            needs = (name for section in _NODE_SECTIONS for name in package.get(section, ()))
            listing.add(place.rpartition("node_modules/")[2], package.get("version", ""), needs)
    nested = [] if "packages" in document else [document]
    for parent in nested:
        for name, package in parent.get("dependencies", {}).items():
            listing.add(name, package.get("version", ""), package.get("requires", ()))
            nested.append(package)


def _blocks(lines: Iterable[str], depth: int) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each key that is indented so far, with its own lines, and the names that it depends on.

    A YAML parser would take seconds over a large lock, and yarn's first format is not YAML.
    """
    block: tuple[str, list[str], list[str]] | None = None
    for line in lines:
        text = line.lstrip()
        indent = len(line) - len(text)
        if not text or text[0] == "#":
            continue
        if indent <= depth:
            yield from [block] if block else []
            block = (text, [], []) if indent == depth else None
        elif block and indent == depth + 2:
            block[1].append(text)
        elif block and block[1] and block[1][-1].lower().endswith("dependencies:"):
            block[2].append(text.split()[0].strip("\"':"))
    yield from [block] if block else []


def _pnpm_lock(text: str, listing: Listing) -> None:
    for key, _, needs in _blocks(text.partition("\npackages:")[2].splitlines(), 2):
        if found := _AT_VERSION.match(key):
            listing.add(found[1], found[2], needs)


def _yarn_lock(text: str, listing: Listing) -> None:
    for key, lines, needs in _blocks(text.splitlines(), 0):
        versions = [line.split()[-1].strip('"') for line in lines if line.startswith("version")]
        if (found := _AT_VERSION.match(key)) and versions and "@workspace:" not in key:
            listing.add(found[1], versions[0], needs)


def _bun_lock(text: str, listing: Listing) -> None:
    for spelt, *details in json.loads(re.sub(r",(\s*+[}\]])", r"\1", text))["packages"].values():
        tables = (one for one in details if isinstance(one, dict))
        needs = (name for one in tables for part in _NODE_SECTIONS for name in one.get(part, ()))
        if found := _AT_VERSION.match(spelt):
            listing.add(found[1], found[2], needs)


def _requirements(text: str, listing: Listing) -> None:
    """pip-compile and uv say in a comment, `# via flask`, who needs the line above."""
    last, is_via, rest = "", False, []
    for line in text.splitlines():
        code, _, comment = (part.strip() for part in line.partition("#"))
        if found := requirement(code):
            listing.add(*found)
            last, is_via = found[0], False
        elif code and not code.startswith("--hash"):
            rest.append(code)
        is_via = comment.startswith("via") or (is_via and bool(comment))
        for name in comment.removeprefix("via").split(",") if is_via and last else ():
            listing.needs.setdefault(canonical(name.strip()), set()).add(canonical(last))
    listing.rest = rest


def _pyproject(text: str, listing: Listing) -> None:
    listing.rest = document = tomllib.loads(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    lists = [
        project.pop("dependencies", []),
        tools.get("uv", {}).pop("dev-dependencies", []),
        *project.pop("optional-dependencies", {}).values(),
        *document.pop("dependency-groups", {}).values(),
    ]
    for line in (line for one in lists for line in one if isinstance(line, str)):
        if found := requirement(line):
            listing.add(*found)
    poetry = tools.get("poetry", {})
    for group in (poetry, *poetry.pop("group", {}).values()):
        _take_tables(group, ("dependencies", "dev-dependencies"), listing)


def _setup(text: str, listing: Listing) -> None:
    """Whatever reads like a requirement with a version, since `setup.py` is a program."""
    listing.rest = _QUOTED_REQUIREMENT.sub("", text)
    for found in filter(None, map(requirement, _QUOTED_REQUIREMENT.findall(text))):
        listing.add(*found)


def _cargo_toml(text: str, listing: Listing) -> None:
    listing.rest = document = tomllib.loads(text)
    for part in (document, document.get("workspace", {}), *document.pop("target", {}).values()):
        _take_tables(part, _CARGO_SECTIONS, listing)


def _take_tables(document: dict[str, Any], sections: Iterable[str], listing: Listing) -> None:
    for section in sections:
        for name, version in document.pop(section, {}).items():
            listing.add(name, version)


def _toml_lock(text: str, listing: Listing) -> None:
    """uv, poetry, pdm and cargo. What a package needs is a table, or a list of texts or tables."""
    for package in tomllib.loads(text).get("package", ()):
        # The project itself needs every package, and so would tie each to every failure.
        is_crate = package.keys() <= {"name", "version", "dependencies"}
        if is_crate or not {"editable", "virtual"}.isdisjoint(package.get("source", ())):
            continue
        extras = package.get("optional-dependencies", {}).values()
        needs = [*package.get("dependencies", ()), *(one for extra in extras for one in extra)]
        names = (
            one["name"] if isinstance(one, dict) else re.split(r"[^\w.-]", one)[0] for one in needs
        )
        listing.add(package["name"], package.get("version", ""), names)


def _go_mod(text: str, listing: Listing) -> None:
    pattern = re.compile(r"(?m)^\s*+(?:require )?([\w.~/-]++) (v\S++)\s*+(?://.*+)?$")
    listing.rest = [word for word in pattern.sub("", text).split() if word not in "require()"]
    for name, version in pattern.findall(text):
        listing.add(name, version)


_READERS: dict[str, Callable[[str, Listing], None]] = {
    "package.json": _package_json,
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _package_lock),
    "pnpm-lock.yaml": _pnpm_lock,
    "yarn.lock": _yarn_lock,
    "bun.lock": _bun_lock,
    "pyproject.toml": _pyproject,
    **dict.fromkeys(("setup.py", "setup.cfg"), _setup),
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "Cargo.lock"), _toml_lock),
    "Cargo.toml": _cargo_toml,
    "go.mod": _go_mod,
    # Checksums. It is go.mod that decides the versions.
    "go.sum": lambda *_: None,
}
