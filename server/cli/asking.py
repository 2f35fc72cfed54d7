"""Questions for the person at the terminal. They go to stderr, so stdout stays a result."""

import re
import sys
from collections.abc import Sequence

from agent_time_machine.server.cli.invocation import Invocation
from agent_time_machine.server.cli.terminal import bold, is_terminal, say, table
from agent_time_machine.store.platform.waiting import wait_for_typing


def can_ask() -> bool:
    # An answer that arrives through a pipe is not a person's.
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def present(tm: Invocation, lines: Sequence[str]) -> None:
    """Show what a question is about, where the person who answers will see it."""
    say(*lines, err=tm.json or not is_terminal(sys.stdout))


def ask(question: str) -> str:
    """The answer in lower case."""
    return ask_text(question).lower()


def ask_text(question: str) -> str:
    """Empty for Enter or the end of input."""
    say(bold(question), err=True, end=" ")
    wait_for_typing()
    answer = sys.stdin.buffer.readline()
    if not answer.endswith(b"\n"):
        say("", err=True)
        return ""
    return answer.decode(errors="replace").strip()


def agrees(question: str) -> bool:
    return ask(f"{question} [y]es [N]o:") in ("y", "yes")


def choose_one(question: str, rows: Sequence[Sequence[str]]) -> int | None:
    """The index of the chosen row, or None if the person chose nothing."""
    _offer(rows)
    while answer := ask(f"{question} [1-{len(rows)}, Enter for none]:"):
        chosen = _indexes(answer, len(rows))
        if len(chosen) == 1:
            return chosen[0]
    return None


def choose_some(question: str, rows: Sequence[Sequence[str]]) -> list[int]:
    _offer(rows)
    while answer := ask(f"{question} [such as 1 3-5, Enter to go back]:"):
        if chosen := _indexes(answer, len(rows)):
            return chosen
    return []


def _offer(rows: Sequence[Sequence[str]]) -> None:
    numbered = ([bold(f"{number:>3}"), *row] for number, row in enumerate(rows, 1))
    say(*table(numbered), err=True)


def _indexes(answer: str, count: int) -> list[int]:
    """Empty unless the whole answer makes sense: a typing slip must not choose a part."""
    chosen: set[int] = set()
    for word in answer.replace(",", " ").split():
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word)
        if span is None:
            return []
        first, last = int(span[1]), int(span[2] or span[1])
        if not 1 <= first <= last <= count:
            return []
        chosen.update(range(first - 1, last))
    return sorted(chosen)
