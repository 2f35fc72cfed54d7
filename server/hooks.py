"""Answers one hook that found no recorder: `python -m agent_time_machine.server.hooks HOME`."""

import contextlib
import os
import sys
from pathlib import Path

from agent_time_machine.server.operations.requests import AnswerHook
from agent_time_machine.server.recorder import pruning
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.server.runtime.environment import find_home, recorder_wanted
from agent_time_machine.store.model.errors import TimeMachineError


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
    except TimeMachineError as error:
        from agent_time_machine.server.events.answering import refuse

        reply = refuse(Path(sys.argv[1]), request, error)
    os.write(1, reply)
    os._exit(0)  # The agent is waiting, so skip Python's slow shutdown.


if __name__ == "__main__":
    main()
