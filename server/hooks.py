"""Answers one hook that found no recorder: `python -m agent_time_machine.server.hooks HOME`."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.server.operations.requests import AnswerHook
from agent_time_machine.server.recorder import pruning
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.server.runtime.environment import find_home, recorder_wanted
from agent_time_machine.store.model.errors import TimeMachineError

if TYPE_CHECKING:
    from agent_time_machine.server.handles import WorkspaceHandle


def main() -> None:
    if "--end-if-hung" in sys.argv[2:]:
        RecorderClient(find_home(sys.argv[1]), use_recorder=True).end_if_hung()
        return
    request = sys.stdin.buffer.read()
    try:
        recorder = RecorderClient(find_home(sys.argv[1]), use_recorder=recorder_wanted())
        with contextlib.closing(recorder):
            reply = recorder.ask(AnswerHook(event=request), Path())
            pruning.start_if_needed(recorder.pool.handles())
            for handle in recorder.pool.handles():
                _save_large_files(handle)
    except TimeMachineError as error:
        from agent_time_machine.server.events.answering import refuse

        reply = refuse(Path(sys.argv[1]), request, error)
    os.write(1, reply)
    os._exit(0)  # The agent is waiting, so skip Python's slow shutdown.


def _save_large_files(handle: WorkspaceHandle) -> None:
    """Only where there is no recorder does this process have a handle."""
    from agent_time_machine.server import large_files

    large_files.save_later(handle)


if __name__ == "__main__":
    main()
