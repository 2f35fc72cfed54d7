"""Where a home's recorder listens."""

from pathlib import Path

from agent_time_machine.store.platform import sockets


def run_folder(home: Path) -> Path:
    """Holds the recorder's lock and log."""
    return home / "run"


def lock_path(home: Path) -> Path:
    """Locked for as long as a recorder lives, and holds its process id."""
    return run_folder(home) / "recorder.lock"


def socket_path(home: Path) -> Path:
    """It depends on nothing but the home, since agents pass on different environments."""
    return sockets.address(run_folder(home) / "recorder.sock", home)
