"""The one table of package managers."""

import re
from typing import NamedTuple


class Manager(NamedTuple):
    program: str
    language: str
    # A pattern for the end of a path.
    manifest: str
    # The first that exists beside a manifest says which manager the project uses.
    locks: tuple[str, ...]
    # Installs what those files ask for. "{manifest}" is the path of the one that changed.
    install: str
    # A file at the top of a monorepo, and a text in it. Its members are installed from there.
    monorepo: tuple[str, str] | None = None
    # The subcommands that change what is installed.
    verbs: str = ""
    # Installs one version, and leaves the manifest alone.
    pin: str = ""


_PACKAGE, _PYPROJECT = r"package\.json", r"pyproject\.toml"
_WORKSPACES = "package.json", '"workspaces"'
_NODE_VERBS = "install i add ci update up upgrade uninstall remove rm un dedupe"
_NODE_PIN = "add {name}@{version}"
_PIP_VERBS, _PIP_PIN = "install uninstall sync", "install {name}=={version}"

# Where no lock file decides, a manifest belongs to the last row that has it.
MANAGERS = (
    Manager(
        *("pnpm", "javascript", _PACKAGE, ("pnpm-lock.yaml",), "install"),
        *(("pnpm-workspace.yaml", "packages"), _NODE_VERBS, _NODE_PIN),
    ),
    Manager(
        *("yarn", "javascript", _PACKAGE, ("yarn.lock",), "install"),
        *(_WORKSPACES, _NODE_VERBS, _NODE_PIN),
    ),
    Manager(
        *("bun", "javascript", _PACKAGE, ("bun.lock", "bun.lockb"), "install"),
        *(_WORKSPACES, _NODE_VERBS, _NODE_PIN),
    ),
    Manager(
        *("npm", "javascript", _PACKAGE, ("package-lock.json", "npm-shrinkwrap.json"), "install"),
        *(_WORKSPACES, _NODE_VERBS, "install --no-save {name}@{version}"),
    ),
    Manager(
        *("uv", "python", _PYPROJECT, ("uv.lock",), "sync"),
        *(("pyproject.toml", "[tool.uv.workspace"), "add remove sync"),
    ),
    Manager(
        *("poetry", "python", _PYPROJECT, ("poetry.lock",), "install"),
        verbs="add remove install update sync",
    ),
    Manager("pdm", "python", _PYPROJECT, ("pdm.lock",), "sync", verbs="add remove install update"),
    Manager("pip", "python", rf"{_PYPROJECT}|setup\.py|setup\.cfg", (), "install -e ."),
    Manager(
        *("pip", "python", r"(?:[^/]*[-_.])?requirements(?:[-_.][^/]*|/[^/]+)?\.txt", ()),
        *("install -r {manifest}", None, _PIP_VERBS, _PIP_PIN),
    ),
    Manager(
        "cargo", "rust", r"Cargo\.toml", ("Cargo.lock",), "build", ("Cargo.toml", "[workspace")
    ),
    Manager("go", "go", r"go\.mod", ("go.sum",), "mod download"),
)

# The manifests in here are those of the packages themselves.
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|vendor|\.venv|\.yarn)/")


def managers_of(path: str) -> list[Manager]:
    """Those that read this file, as a manifest or as a lock."""
    found = [one for one in MANAGERS if is_lock_of(one, path) or manifest_in(one, path)]
    return [] if found and _INSTALLED.search(path) else found


def is_lock_of(manager: Manager, path: str) -> bool:
    return path.rpartition("/")[2] in manager.locks


def manifest_in(manager: Manager, path: str) -> str:
    """The end of the path that names a manifest: "requirements/dev.txt" has two parts."""
    found = re.search(rf"(?:^|/)({manager.manifest})$", path)
    return found[1] if found else ""
