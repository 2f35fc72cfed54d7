"""Each kind of conflict, warning and hint, in each reader's words."""

import json
import re

import pytest

from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.readers import CHAT_COMMANDS, Reader
from agent_time_machine.resources.sentences import SENTENCES
from agent_time_machine.server.cli.slash_commands import OFFERED
from agent_time_machine.store import records
from agent_time_machine.store.model import codec
from agent_time_machine.store.model.kinds import Conflict, Hint, Warn
from agent_time_machine.store.model.messages import Message, MessageKind
from agent_time_machine.store.model.plans import Plan

KINDS = [
    kind
    for group in (Conflict, Warn, Hint)
    for kind in vars(group).values()
    if isinstance(kind, MessageKind)
]


def every_message(reader, value="x"):
    return [worded(kind(*[value] * len(kind.field_names)), reader) for kind in KINDS]


def test_every_kind_has_a_name_of_its_own_and_a_sentence():
    assert sorted(kind.name for kind in KINDS) == sorted(SENTENCES)


@pytest.mark.parametrize("value", ["x", ""])
@pytest.mark.parametrize("reader", Reader)
def test_every_sentence_uses_only_fields_that_its_kind_has(reader, value):
    assert [text for text in every_message(reader, value) if "{" in text] == []


def test_a_model_is_told_of_a_command_or_a_flag_only_as_the_users():
    told = [text for text in every_message(Reader.MODEL) if re.search("`tm |--", text)]

    assert told and [text for text in told if "the user" not in text] == []


@pytest.mark.parametrize("reader", [Reader.MODEL, Reader.PAGE, Reader.APP])
def test_only_a_command_line_is_told_to_add_force_or_ignored(reader):
    flags = "--force|add --ignored|after `--`"

    assert [text for text in every_message(reader) if re.search(flags, text)] == []


@pytest.mark.parametrize(
    ("reader", "command"),
    [
        (Reader.TERMINAL, "`tm list 'a {b}|c'`"),
        (Reader.CHAT, "`/tm list 'a {b}|c'`"),
        (Reader.MODEL, 'time_machine_list_snapshots(file_path="a {b}|c")'),
    ],
)
def test_each_reader_spells_a_command_its_own_way(reader, command):
    said = worded(Hint.NAME_A_FILE("a {b}|c"), reader)

    assert said == f"Name a file in it, or see its changes with {command}."


def test_a_chat_is_sent_to_the_terminal_for_what_it_lacks():
    assert set(OFFERED) == CHAT_COMMANDS
    assert worded(Hint.RESTORE_ELSEWHERE(), Reader.CHAT) == (
        "Run `/tm restore ID` in the workspace that should get the files, or copy them out with "
        "`tm restore ID --to DIR`."
    )


def test_a_kind_from_a_later_release_is_shown_by_its_name():
    assert worded(Message("not-invented-yet", (("line", 3),))) == "not invented yet"


def test_values_come_back_from_json_as_they_went():
    value = {"hint": Hint.REMOVE_SECRETS("/", ("a", "b"), True), "paths": (b"\xff\0", b"")}

    assert codec.decode(json.loads(json.dumps(codec.encode(value)))) == value


def test_a_plan_that_holds_sentences_still_shows_them():
    stored = {"conflicts": [["a", "it moved"]], "warnings": ["Add --ignored."], "note": "redo"}

    plan = records.plan_from(records.plan_record(Plan("undo")) | stored)

    assert [worded(why) for _, why in plan.conflicts] == ["it moved"]
    assert [*map(worded, plan.warnings)] == ["Add --ignored."]
    assert plan.is_redo
