"""What `tm commit` reports, and the message that a prompt gives its commit."""

import textwrap
from typing import Literal

from typing_extensions import TypedDict

from agent_time_machine.resources.models import ChangeResult

_TITLE_WIDTH = 72
_MOST_BODY = 2_000


class CommitResult(TypedDict):
    # Null until it is made.
    id: str | None
    title: str
    message: str
    # "others" holds the uncommitted lines that the next commit changes.
    kind: Literal["prompt", "others"]
    agent: str
    session: str
    snapshots: list[str]
    files: list[ChangeResult]
    # Taken out of git and left on disk, as by `git rm --cached`.
    untracked: list[str]


class HeldResult(TypedDict):
    title: str
    snapshots: list[str]
    # The files in which it rests on uncommitted work, and whose that is.
    paths: list[str]
    rests_on: list[str]


class CommitsResult(TypedDict):
    workspace: str
    repository: str
    # Null on a detached HEAD.
    branch: str | None
    committed: bool
    # Oldest first.
    commits: list[CommitResult]
    held: list[HeldResult]
    # Whether some of the work stays uncommitted, apart from private files.
    incomplete: bool
    # Where the timeline shows the commits.
    snapshots: list[str]
    warnings: list[str]


def message_of(prompt: str, agent: str) -> str:
    """The prompt's first line is the title. If that leaves anything out, the body has it all."""
    text = "".join(c for c in prompt if c.isprintable() or c in "\n\t").strip()
    if not text:
        return f"Work by {agent}"
    first = " ".join(text.splitlines()[0].split())
    if len(first) <= _TITLE_WIDTH:
        title, body = first, text.partition("\n")[2].strip()
    else:
        cut = first[:_TITLE_WIDTH]
        title, body = (cut.rpartition(" ")[0] or cut[:-1]) + "…", text
    body = body if len(body) <= _MOST_BODY else body[:_MOST_BODY] + "…"
    lines = (textwrap.fill(line, _TITLE_WIDTH, break_long_words=False) for line in body.split("\n"))
    return "\n".join([title, "", *lines]).strip()
