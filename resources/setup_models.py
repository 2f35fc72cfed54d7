"""The results of `tm setup` and `tm uninstall`. The promises of `models` hold here too."""

from typing import Literal

from typing_extensions import TypedDict

from agent_time_machine.resources.models import TakenResult, VaultStatusResult


class FileResult(TypedDict):
    path: str
    what: str
    change: Literal["create", "edit", "delete", "none"]
    # Why it was left alone.
    problem: str | None


class InstallResult(TypedDict):
    agent: str
    # Null for the user's own settings.
    project: str | None
    files: list[FileResult]
    # What only the person can do.
    steps: list[str]


class FirstSnapshotResult(TakenResult):
    store_bytes: int


class SetupResult(TypedDict):
    applied: bool
    agents: list[InstallResult]
    snapshot: FirstSnapshotResult | None
    vault: VaultStatusResult
    warnings: list[str]


class UninstallResult(TypedDict):
    applied: bool
    agents: list[InstallResult]
    home: str
    purged: bool
    warnings: list[str]
