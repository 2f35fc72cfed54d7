"""The home: settings, the registry, and one folder for each workspace."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from agent_time_machine.store.home import settings
from agent_time_machine.store.home.agent_homes import AgentHomes, LoadProfiles
from agent_time_machine.store.home.notices import Notices
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.home.quota import UsageMeter
from agent_time_machine.store.home.registry import Registration, Registry
from agent_time_machine.store.model.errors import BadInput, Damaged, NewerFormat, writing_in
from agent_time_machine.store.model.formats import FORMAT
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.platform import durable, mounts, spelling

_RESERVE, _RESERVE_BYTES = "reserve", 256 << 10

TakingOver = Callable[["Home"], contextlib.AbstractContextManager[object]]


class Home:
    def __init__(
        self,
        path: Path,
        *,
        user_home: Path,
        config_home: Path | None = None,
        profiles: LoadProfiles = dict,
        taking_over: TakingOver = contextlib.nullcontext,
    ) -> None:
        """`user_home` is never scanned. It and `config_home` hold git's global ignore rules.

        `taking_over` keeps an earlier release's processes away while the format changes.
        """
        self.path = Path(spelling.real_path(path))
        self.user_home = Path(spelling.real_path(user_home))
        self.config_home = config_home or self.user_home / ".config"
        self.config_file = self.path / "config.toml"
        self._config: tuple[bytes | None, settings.Config] | None = None
        self._taking_over = taking_over
        self._format = self.check_format()
        self.agent_homes = AgentHomes(self.path, self.user_home, profiles)
        self.registry = Registry(self.path / "workspaces", self.user_home, self.agent_homes)
        self.meter = UsageMeter(self.path / "usage")
        self.notices = Notices(self.path, self.registry.folder)

    @property
    def profiles(self) -> Mapping[str, Profile]:
        return self.agent_homes.profiles

    def at(self, path: Path) -> Home:
        """Another home of the same user."""
        user, config = self.user_home, self.config_home
        return Home(
            path,
            user_home=user,
            config_home=config,
            profiles=lambda: self.profiles,
            taking_over=self._taking_over,
        )

    def check_format(self) -> int:
        """The format on disk. A newer one is refused."""
        marker = f"{self.path}/format"
        try:
            text = durable.read(marker).strip()
        except FileNotFoundError:
            return FORMAT
        except OSError as error:
            raise BadInput(
                f"{self.path} cannot be used as the home: {error.strerror}.",
                hint=Hint.CHOOSE_HOME(),
            ) from error
        if not text.isdigit():
            raise Damaged(
                f"{marker} does not hold a format number.",
                hint=f"If this release made the home, write {FORMAT} in that file.",
            )
        if int(text) > FORMAT:
            raise NewerFormat(
                f"{self.path} has format {int(text)}, and this release reads format {FORMAT}.",
                hint="Upgrade agent-time-machine. Nothing was changed.",
            )
        return int(text)

    def needs_upgrade(self) -> bool:
        if self._format < FORMAT:
            self._format = self.check_format()
        return self._format < FORMAT

    def upgrade(self) -> None:
        """Call it before writing history, with no lock held. Reading needs no upgrade.

        Format 2 only adds to format 1, so one rename does it, and a crash leaves either format.
        """
        if self.needs_upgrade():
            with writing_in(self.path):
                if not os.access(self.path, os.W_OK):  # Then its recorder is left running.
                    raise PermissionError("it is read-only")
                with self._taking_over(self):
                    if self.needs_upgrade():
                        durable.replace(self.path / "format", b"%d\n" % FORMAT)

    def create(self) -> None:
        if (self.path / "format").exists():
            return
        with writing_in(self.path):
            durable.make_folder(self.path)
            durable.make_private(self.path)
            durable.make_folder(self.path / "workspaces")
            durable.replace(self.path / "format", b"%d\n" % FORMAT)
        self.keep_reserve()

    def keep_reserve(self) -> None:
        """Hold back a little space, since even pruning has to write before it can delete."""
        with contextlib.suppress(OSError):
            if not (self.path / _RESERVE).exists():
                durable.replace(self.path / _RESERVE, os.urandom(_RESERVE_BYTES), synced=False)

    def spend_reserve(self) -> None:
        """Only if the disk is full."""
        with contextlib.suppress(OSError):
            if mounts.free_space(self.path) < _RESERVE_BYTES:
                (self.path / _RESERVE).unlink()

    def settings_at(self, root: Path) -> settings.Settings:
        config = self.config()
        known = self.registry.find(root) if config.workspaces else None
        return self.settings_of(known) if known else config.of(root)

    def settings_of(self, known: Registration) -> settings.Settings:
        ancestors = self.registry.ancestors(known.parent) if known.parent else ()
        return self.config().of(known.path, ancestors)

    def config(self) -> settings.Config:
        """The settings as they are on disk now. They are parsed again only when edited."""
        try:
            text = durable.read(self.config_file)
        except FileNotFoundError:
            text = b""
        except OSError:
            text = None
        cached = self._config
        if cached is None or cached[0] != text:
            self._config = cached = (text, settings.load(self.config_file, self.user_home))
        return cached[1]
