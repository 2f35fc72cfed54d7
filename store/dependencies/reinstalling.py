"""The commands that install what manifests and lock files ask for, once a plan has changed them."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.dependencies.ecosystems import (
    MANAGERS,
    Manager,
    is_lock_of,
    managers_of,
    manifest_in,
)
from agent_time_machine.store.platform.reading import read_or_empty

_LONGEST_READ = 200_000


class Reinstall(NamedTuple):
    manager: Manager
    folder: Path
    words: tuple[str, ...]
    # The files that call for it, as they were given.
    paths: list[str]


def reinstalls(root: Path, changed: Mapping[str, bool]) -> list[Reinstall]:
    """`changed` has paths from `root`, each with whether it is there afterwards."""
    after = {_absolute(root, path): is_there for path, is_there in changed.items()}

    def exists(file: Path) -> bool:
        return after[file] if file in after else os.path.isfile(file)

    found: dict[tuple[Path, tuple[str, ...]], Reinstall] = {}
    for path in sorted(changed):
        if managers := managers_of(path):
            file = _absolute(root, path)
            if one := _reinstall(file, managers, exists, after):
                found.setdefault((one.folder, one.words), one).paths.append(path)
    return [*found.values()]


def environment_of(folder: Path) -> Path | None:
    """The nearest virtual environment."""
    near = (above / name for above in _upwards(folder) for name in (".venv", "venv"))
    return next((one for one in near if os.path.isfile(one / "pyvenv.cfg")), None)


def _reinstall(
    file: Path, managers: list[Manager], exists: Callable[[Path], bool], after: Mapping[Path, bool]
) -> Reinstall | None:
    first, folder, manifest = managers[0], file.parent, ""
    if not is_lock_of(first, file.name):
        if not exists(file):
            return None
        manifest = manifest_in(first, file.as_posix())
        folder = file.parents[manifest.count("/")]
    elif not exists(file):  # The plan deletes it, and another may take its place.
        name = first.manifest.replace("\\", "")
        if not exists(folder / name):
            return None
        managers = [one for one in MANAGERS if manifest_in(one, name)]

    def locked(place: Path, some: list[Manager]) -> Manager | None:
        """A lock that the plan writes counts most, and one that it deletes least."""
        locks = [(one, place / name) for one in some for name in one.locks]
        known = [(one, lock) for one, lock in locks if exists(lock) or lock in after]
        known.sort(key=lambda each: (not exists(each[1]), each[1] not in after))
        return known[0][0] if known else None

    manager = locked(folder, managers)
    for above in () if manager else [*_upwards(folder)]:
        if tops := [one for one in managers if _is_monorepo(one, above)]:
            manager, folder = locked(above, tops) or tops[-1], above
            break
    manager = manager or managers[-1]
    arguments = [word.format(manifest=manifest) for word in manager.install.split()]
    words = _pip(folder, arguments) if manager.program == "pip" else [manager.program, *arguments]
    return Reinstall(manager, folder, tuple(words), [])


def _is_monorepo(manager: Manager, folder: Path) -> bool:
    return manager.monorepo is not None and _says(folder / manager.monorepo[0], manager.monorepo[1])


def _pip(folder: Path, arguments: list[str]) -> list[str]:
    """In the project's own environment, which may not be active. One that uv made has no pip."""
    environment = environment_of(folder)
    if environment is None:
        return ["pip", *arguments]
    if _says(environment / "pyvenv.cfg", "\nuv = "):
        named = [] if environment.name == ".venv" else ["--python", _from(folder, environment)]
        return ["uv", "pip", *arguments, *named]
    python = "Scripts/python.exe" if os.path.isdir(environment / "Scripts") else "bin/python"
    return [_from(folder, environment / python), "-m", "pip", *arguments]


def _from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _says(file: Path, text: str) -> bool:
    return os.path.isfile(file) and text.encode() in read_or_empty(bytes(file), _LONGEST_READ)


def _upwards(folder: Path) -> Iterator[Path]:
    """To the top of its repository."""
    for one in (folder, *folder.parents):
        yield one
        if os.path.lexists(one / ".git"):
            return


def _absolute(root: Path, path: str) -> Path:
    return Path(os.path.normpath(root / path))
