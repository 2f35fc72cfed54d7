"""Hermes Agent gets a plugin, which brings the hooks and the tools. Each profile has its own."""

import contextlib
import json
import os
import shlex
import shutil
from pathlib import Path

from agent_time_machine import desktop
from agent_time_machine.hermes_plugin import link
from agent_time_machine.server.agents.base.scope import Site, python
from agent_time_machine.server.runtime.address import socket_path
from agent_time_machine.server.runtime.environment import find_home, usual_root
from agent_time_machine.server.setup import yaml_lists
from agent_time_machine.server.setup.edits import Piece
from agent_time_machine.store.home.profiles import HERMES
from agent_time_machine.store.model.errors import BadInput

VARIABLES = ("HERMES_HOME",)

_SOURCE = Path(link.__file__).parent
_KINDS = (".py", ".json", ".yaml", ".md")


def is_present(site: Site) -> bool:
    return site.project is None and site.finds(_home(site), "hermes")


def for_profile(site: Site, profile: str | None, *, private: bool = False) -> Site:
    """By default the one that Hermes would use. A private installation stays private."""
    home = usual_root(site.home, HERMES)
    if profile is not None:
        root = _root(site)
        home = root if profile == "default" else root / "profiles" / profile
        if profile in ("", ".", "..") or "/" in profile or not os.path.isdir(home):
            raise BadInput(
                f"Hermes has no profile {profile!r} in {root}.",
                hint="`hermes profile list` shows them.",
            )
    site = site._replace(environment={**site.environment, "HERMES_HOME": str(home)})
    own = find_home(str(home / link.PRIVATE_HOME))
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        linked = json.loads((_folder(site) / link.FILE).read_bytes())["home"]
        # The link of a profile that was cloned or moved still names the old place.
        private = private or str(linked).endswith(link.PRIVATE_HOME) or linked == str(own.path)
    return site._replace(home=own) if private else site


def every_profile(site: Site) -> list[Site]:
    """One with a private home is in no list of installations but its own."""
    root = _root(site)
    names = [path.name for path in root.glob("profiles/*") if path.is_dir()]
    return [for_profile(site, name) for name in ("default", *names)] if root.is_dir() else []


def pieces(site: Site) -> list[Piece]:
    if site.project is not None:
        return []
    folder, home = _folder(site), site.home.path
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
    return [*files, _enabling(_home(site) / "config.yaml")]


def steps(site: Site) -> list[str]:
    found = ["Restart Hermes and its gateway; then `/tm` shows what is recorded."]
    if site.home.path == Path(os.path.realpath(_home(site) / link.PRIVATE_HOME)):
        home = shlex.quote(str(site.home.path))
        found.append(f"In a terminal, this history needs `tm --home {home}`.")
    return found


def tidy(site: Site) -> None:
    """What Python left beside the plugin's files, and the folders that then hold nothing."""
    if site.project is not None or _folder(site).is_symlink():
        return
    for folder, _, _ in os.walk(_folder(site), topdown=False):
        if os.path.basename(folder) == "__pycache__":
            shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _file(folder: Path, name: str, text: str) -> Piece:
    def own(new: str) -> str:
        if folder.is_symlink():  # It may lead into a clone of ours.
            raise ValueError(f"{folder} is a link")
        return new

    return Piece(folder / name, "plugin", lambda _: own(text), lambda old: old and own(""))


def _enabling(config: Path) -> Piece:
    def add(text: str) -> str:
        text = yaml_lists.add(text, "plugins", "enabled", link.NAME)
        return yaml_lists.remove(text, "plugins", "disabled", link.NAME)

    def remove(text: str) -> str:
        return yaml_lists.remove(text, "plugins", "enabled", link.NAME)

    return Piece(config, "the plugin's name", add, remove)


def _root(site: Site) -> Path:
    """The default profile's home, which holds the others."""
    current = usual_root(site.home, HERMES)
    return current.parents[1] if current.parent.name == "profiles" else current


def _home(site: Site) -> Path:
    return site._replace(project=None).folder(".hermes", *VARIABLES)


def _folder(site: Site) -> Path:
    return _home(site) / "plugins" / link.NAME
