"""Puts a conflict, a warning or a hint into words for its reader."""

from agent_time_machine.resources.readers import Reader
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.model.messages import Text


def worded(text: Text, reader: Reader = Reader.TERMINAL) -> str:
    if isinstance(text, str):
        return text
    # Most commands have nothing to tell, and so never build the table.
    from agent_time_machine.resources.sentences import SENTENCES

    sentence = SENTENCES.get(text.kind)
    if sentence is None:  # A later release stored it.
        return text.kind.replace("-", " ")
    return sentence.worded(dict(text.fields), reader)


def error_text(error: TimeMachineError, reader: Reader = Reader.TERMINAL) -> str:
    return f"{error.message} {worded(error.hint, reader)}"
