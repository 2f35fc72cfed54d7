"""config.toml: the only place that settings come from."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.store.model.errors import BadInput, BadSettings
from agent_time_machine.store.platform import durable, mounts, spelling

MB = 1024 * 1024
_HOME_ONLY = ("quota_mb", "recorder", "vault_recipients", "vault_key")
_SMALLEST = {"max_file_mb": 0.001, "retention_days": 0, "keep_last": 0, "quota_mb": 1}
LARGEST_FILE_MB = 100_000
_LARGEST = {"max_file_mb": LARGEST_FILE_MB}
# Unless it is set, the quota is a tenth of the home's disk, within these.
_LEAST_QUOTA_MB, _MOST_QUOTA_MB = 2048, 20480


class Settings(NamedTuple):
    max_file_mb: float = 2048
    retention_days: float = 14
    keep_last: int = 200
    quota_mb: float = _LEAST_QUOTA_MB
    recorder: bool = True
    watch: bool = True
    guard: str = "off"
    vault: bool = True
    vault_recipients: tuple[str, ...] = ()
    vault_key: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Config(NamedTuple):
    """The whole file: settings for the home, and for single workspaces by their path."""

    shared: Settings
    workspaces: dict[str, Settings]

    def of(self, root: Path | str, ancestors: Sequence[str] = ()) -> Settings:
        """What is set for an ancestor holds here too. The nearest wins, and patterns add up."""
        found = self.workspaces.get(str(root), self.shared)
        for inherited in filter(None, map(self.workspaces.get, ancestors)):
            own = {k: v for k, v in found._asdict().items() if v != getattr(self.shared, k)}
            for key in own.keys() & {"include", "exclude"}:
                own[key] = getattr(inherited, key) + own[key][len(getattr(self.shared, key)) :]
            found = inherited._replace(**own)
        return found


def load(path: Path, user_home: Path) -> Config:
    tenth = mounts.disk_size(path) // MB // 10
    defaults = Settings(quota_mb=min(max(tenth, _LEAST_QUOTA_MB), _MOST_QUOTA_MB))
    text = _read(path)
    if not text:
        return Config(defaults, {})
    import tomllib

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _bad(path, f"it is not valid TOML: {error}") from error
    sections = table.pop("workspace", {})
    if not isinstance(sections, dict) or not all(isinstance(s, dict) for s in sections.values()):
        raise _bad(path, 'one workspace\'s settings go under [workspace."/its/path"]')
    shared = _checked(path, defaults, table)
    workspaces: dict[str, Settings] = {}
    for name, section in sections.items():
        if (root := _root_named(name, user_home)) is None:
            raise _bad(path, f"[workspace.{name!r}] needs the workspace's absolute path")
        if misplaced := [key for key in _HOME_ONLY if key in section]:
            raise _bad(path, f"{misplaced[0]} covers the whole home, so it goes above any section")
        workspaces[root] = _checked(path, workspaces.get(root, shared), section)
    return Config(shared, workspaces)


def add_exclude(path: Path, root: Path, pattern: str) -> None:
    """Add a pattern to one workspace's `exclude`, keeping the rest of the file as it is."""
    import tomlkit

    if not (str(root) + pattern).isprintable():
        raise BadInput(
            "That name cannot be written in config.toml.",
            hint=f"Exclude its folder, or add a pattern with * to `exclude` in {path}.",
        )
    with _editing(path) as document:
        sections = document.setdefault("workspace", tomlkit.table(is_super_table=True))
        section = sections.setdefault(str(root), tomlkit.table())
        patterns = section.setdefault("exclude", tomlkit.array())
        if pattern not in patterns:
            patterns.append(pattern)


def follow_move(path: Path, user_home: Path, old: str, new: str) -> None:
    """Give a workspace that moved the settings of its old path, apart from any set for the new."""
    if old not in load(path, user_home).workspaces:
        return
    import tomlkit

    with _editing(path) as document:
        sections = document["workspace"]
        for name, section in sections.unwrap().items():
            if _root_named(name, user_home) == old:
                moved = sections.setdefault(new, tomlkit.table())
                for key, value in section.items():
                    if key not in moved:
                        moved[key] = value
                    elif isinstance(value, list):
                        moved[key].extend([each for each in value if each not in moved[key]])


def put(path: Path, values: dict[str, Any]) -> None:
    """Change settings of the whole home, keeping the rest of the file as it is."""
    with _editing(path) as document:
        for key, value in values.items():
            if document.get(key) != value:
                document[key] = value


@contextlib.contextmanager
def _editing(path: Path) -> Iterator[Any]:
    import tomlkit

    text = _read(path)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    yield document
    edited = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
    if edited != text:
        durable.replace(os.path.realpath(path), edited.encode())


def _root_named(name: str, user_home: Path) -> str | None:
    root = f"{user_home}{name[1:]}" if name.startswith("~/") else name
    return spelling.real_path(root) if os.path.isabs(root) else None


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        raise _bad(path, "it must be saved as UTF-8") from error
    except OSError as error:
        raise _bad(path, f"it cannot be read: {error.strerror}") from error


def _checked(path: Path, base: Settings, table: dict[str, Any]) -> Settings:
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in Settings._fields:
            import difflib

            near = difflib.get_close_matches(key, Settings._fields, 1) or Settings._fields
            raise _bad(path, f"there is no setting {key!r}; did you mean {', '.join(near)}?")
        if key in ("include", "exclude"):
            if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
                raise _bad(path, f'{key} must be a list of patterns, such as ["data/", "*.iso"]')
            value = (*getattr(base, key), *value)
        elif key == "vault_recipients":
            if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
                raise _bad(path, f'{key} must be a list of public keys, such as ["age1…"]')
            value = tuple(value)
        elif key == "guard":
            if value not in ("off", "ask"):
                raise _bad(path, f'{key} must be "off" or "ask", not {value!r}')
        elif key == "vault_key":
            placed = isinstance(value, str) and (
                not value or value.startswith("~/") or os.path.isabs(value)
            )
            if not placed or "\0" in value:
                raise _bad(path, f"{key} must be a file's absolute path")
        elif key in ("recorder", "watch", "vault"):
            if not isinstance(value, bool):
                raise _bad(path, f"{key} must be true or false, not {value!r}")
        else:
            whole = key == "keep_last"
            low, high = _SMALLEST[key], _LARGEST.get(key, 10**9)
            if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
                kind = "a whole number" if whole else "a number"
                raise _bad(path, f"{key} must be {kind} from {low} to {high}, not {value!r}")
        values[key] = value
    return base._replace(**values)


def _bad(path: Path, problem: str) -> BadSettings:
    return BadSettings(
        f"{path} cannot be used: {problem}{'' if problem.endswith('?') else '.'}",
        hint="Mend or remove that setting. Nothing is recorded until then.",
    )
