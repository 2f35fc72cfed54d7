"""Heavy work runs in a niced process: a busy thread beside the hooks would make them slow."""

import importlib
import json
import os
import sys
import threading
from collections.abc import Callable

from agent_time_machine.server.recorder import wire
from agent_time_machine.server.runtime import collector, upgrading
from agent_time_machine.server.runtime.children import child_command, home_from
from agent_time_machine.store.model.errors import TimeMachineError, cannot_write
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import processes
from agent_time_machine.store.workspace import Workspace

Work = Callable[[Workspace, Progress | None], object]

_DETACHED = "detached"


def start_niced(module: str, function: str, workspace: Workspace) -> None:
    """Like `run_niced`, but nobody waits, and the child outlives this process."""
    names = workspace.id, module, function, _DETACHED
    processes.start_detached(child_command(__name__, workspace.home, *names))


def run_niced(work: Work, workspace: Workspace, progress: Progress | None = None) -> None:
    """Run a module's function in a child, and wait. The child ends if this process does."""
    import subprocess

    names = workspace.id, work.__module__, work.__name__
    command = child_command(__name__, workspace.home, *names)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        for line in child.stdout:
            message = json.loads(line)
            if "error" in message:
                raise wire.error_from(message)
            if progress is not None:
                progress(*message["progress"])
        if child.wait():
            raise TimeMachineError(
                f"Background work ({work.__name__}) ended with status {child.returncode}.",
                hint=f"See {workspace.home.path}/run/recorder.log.",
            )


def _main() -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    def progress(what: str, done: int, total: int | None) -> None:
        os.write(1, wire.line({"progress": [what, done, total]}))

    collector.collect_rarely()
    processes.lower_priority()
    if _DETACHED not in sys.argv[7:]:
        threading.Thread(target=end_with_parent, daemon=True).start()
    home = home_from(sys.argv[1:])
    if home.needs_upgrade() and upgrading.stop_older_recorder(home):
        return  # The package was upgraded under the parent, which could not read what we write.
    workspace_id, module, function = sys.argv[4:7]
    try:
        for registration in home.registry.all():
            if registration.id == workspace_id:
                work = getattr(importlib.import_module(module), function)
                work(Workspace(home, registration), progress)
    except TimeMachineError as error:
        os.write(1, wire.line(wire.error_message(error)))
    except OSError as error:
        os.write(1, wire.line(wire.error_message(cannot_write(home.path, error))))


if __name__ == "__main__":
    _main()
