"""Hermes Agent gets a plugin, which brings the hooks and the tools. Each profile has its own."""

import contextlib
import json
import os
import shlex
import shutil
from pathlib import Path

from agent_time_machine import desktop
from agent_time_machine.hermes_plugin import link
from agent_time_machine.server.agents.base.scope import Scope, python
from agent_time_machine.server.runtime.address import socket_path
from agent_time_machine.server.runtime.environment import find_home, usual_root
from agent_time_machine.server.setup import yaml_lists
from agent_time_machine.server.setup.edits import Edit
from agent_time_machine.store.home.profiles import HERMES
from agent_time_machine.store.model.errors import BadInput

VARIABLES = ("HERMES_HOME",)

_SOURCE = Path(link.__file__).parent
_KINDS = (".py", ".json", ".yaml", ".md")


def is_present(scope: Scope) -> bool:
    return scope.project is None and scope.finds(_home(scope), "hermes")


def for_profile(scope: Scope, profile: str | None, *, private: bool = False) -> Scope:
    """By default the one that Hermes would use. A private installation stays private."""
    home = usual_root(scope.home, HERMES)
    if profile is not None:
        root = _root(scope)
        home = root if profile == "default" else root / "profiles" / profile
        if profile in ("", ".", "..") or "/" in profile or not os.path.isdir(home):
            raise BadInput(
                f"Hermes has no profile {profile!r} in {root}.",
                hint="`hermes profile list` shows them.",
            )
    scope = scope._replace(environment={**scope.environment, "HERMES_HOME": str(home)})
    own = find_home(str(home / link.PRIVATE_HOME))
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        linked = json.loads((_folder(scope) / link.FILE).read_bytes())["home"]
        # The link of a profile that was cloned or moved still names the old place.
        private = private or str(linked).endswith(link.PRIVATE_HOME) or linked == str(own.path)
    return scope._replace(home=own) if private else scope


def every_profile(scope: Scope) -> list[Scope]:
    """One with a private home is in no list of installations but its own."""
    root = _root(scope)
    names = [path.name for path in root.glob("profiles/*") if path.is_dir()]
    return [for_profile(scope, name) for name in ("default", *names)] if root.is_dir() else []


def edits(scope: Scope) -> list[Edit]:
    if scope.project is not None:
        return []
    folder, home = _folder(scope), scope.home.path
    sources = {
        str(path.relative_to(_SOURCE)): path
        for path in sorted(_SOURCE.rglob("*"))
        if path.suffix in _KINDS
    }
    texts = {name: path.read_bytes().decode() for name, path in sources.items()}
    texts |= {name: path.read_bytes().decode() for name, path in desktop.hermes_files().items()}
    # An upgrade deletes the module that 0.1.1 had. A Hermes that still runs it needs the socket.
    if (folder / "recorder.py").exists():
        texts["recorder.py"] = ""
    places = {"python": python(), "home": str(home), "socket": str(socket_path(home))}
    texts[link.FILE] = json.dumps(places, indent=1) + "\n"
    files = [_file(folder, name, text) for name, text in texts.items()]
    return [*files, _enabling(_home(scope) / "config.yaml")]


def steps(scope: Scope) -> list[str]:
    found = ["Restart Hermes and its gateway; then `/tm` shows what is recorded."]
    if scope.home.path == Path(os.path.realpath(_home(scope) / link.PRIVATE_HOME)):
        home = shlex.quote(str(scope.home.path))
        found.append(f"In a terminal, this history needs `tm --home {home}`.")
    return found


def tidy(scope: Scope) -> None:
    """What Python left beside the plugin's files, and the folders that then hold nothing."""
    if scope.project is not None or _folder(scope).is_symlink():
        return
    for folder, _, _ in os.walk(_folder(scope), topdown=False):
        if os.path.basename(folder) == "__pycache__":
            shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _file(folder: Path, name: str, text: str) -> Edit:
    def own(new: str) -> str:
        if folder.is_symlink():  # It may lead into a clone of ours.
            raise ValueError(f"{folder} is a link")
        return new

    return Edit(folder / name, "plugin", lambda _: own(text), lambda old: old and own(""))


def _enabling(config: Path) -> Edit:
    def add(text: str) -> str:
        text = yaml_lists.add(text, "plugins", "enabled", link.NAME)
        return yaml_lists.remove(text, "plugins", "disabled", link.NAME)

    def remove(text: str) -> str:
        return yaml_lists.remove(text, "plugins", "enabled", link.NAME)

    return Edit(config, "the plugin's name", add, remove)


def _root(scope: Scope) -> Path:
    """The default profile's home, which holds the others."""
    current = usual_root(scope.home, HERMES)
    return current.parents[1] if current.parent.name == "profiles" else current


def _home(scope: Scope) -> Path:
    return scope._replace(project=None).folder(".hermes", *VARIABLES)


def _folder(scope: Scope) -> Path:
    return _home(scope) / "plugins" / link.NAME
