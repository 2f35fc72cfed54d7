"""The result of a fork."""

from typing import Literal

from typing_extensions import TypedDict

from agent_time_machine.resources.models import GapResult


class ConversationResult(TypedDict):
    # Of the call that the fork begins before or after. None if it is no call's.
    agent: str | None
    prompt: str | None
    # Where the fork begins, in that prompt's work.
    at: Literal["before", "within", "after"] | None
    # To run in the fork: the conversation up to there, as a new session.
    resume_command: str | None


class ForkResult(ConversationResult):
    workspace: str
    source: str
    from_id: str
    # None for a plain folder.
    commit: str | None
    branch: str | None
    applied: bool
    # The fork's first.
    snapshot: str | None
    gaps: list[GapResult]
    gap_count: int
    # The agents whose hooks for the project alone were set up there too.
    hooks: list[str]
    steps: list[str]
    warnings: list[str]
