"""What each agent keeps in its home. Whatever is not listed here is neither recorded nor sent.

A pattern is a path from the agent's home, with `*` for part of one name. It covers all under it.
"""

from __future__ import annotations

from typing import NamedTuple


class Profile(NamedTuple):
    agent: str
    # Its usual homes, from the user's own, and the variable that names another.
    homes: tuple[str, ...]
    variable: str
    saved: tuple[str, ...]
    # These hold secrets by design, so they go encrypted.
    sealed: tuple[str, ...] = ()
    # The folder of skills. Its hidden entries are the agent's bookkeeping, apart from `archive`.
    skills: str = "skills"
    archive: str = ""
    # Lists of notes, which two machines can each start on their own, and the line between notes.
    memories: tuple[str, ...] = ("memories",)
    separator: str = ""
    # JSON files with fields that change at every run, which alone is not worth a commit.
    restless: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # Its conversations: one SQLite database, or files that are only added to.
    database: str = ""
    transcripts: tuple[str, ...] = ()
    # Signs that it is running: files that it holds open, locks, or names for its process id.
    held: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    pid_files: tuple[str, ...] = ()


HERMES = Profile(
    "hermes",
    homes=(".hermes", ".hermes/profiles/*"),
    variable="HERMES_HOME",
    saved=("SOUL.md", "memories", "skills", "cron/jobs.json", "scripts", "hooks"),
    sealed=("webhook_subscriptions.json",),
    archive=".archive",
    separator="§\n",
    restless=(
        (
            "cron/jobs.json",
            (
                *("updated_at", "next_run_at", "last_run_at", "last_status", "last_error"),
                *("last_delivery_error", "completed", "run_claim", "fire_claim"),
            ),
        ),
    ),
    database="state.db",
    held=("state.db",),
    locks=("gateway.lock",),
)
CLAUDE_CODE = Profile(
    "claude-code",
    homes=(".claude",),
    variable="CLAUDE_CONFIG_DIR",
    saved=(
        *("CLAUDE.md", "projects/*/memory", "agent-memory", "rules", "skills", "commands"),
        *("agents", "output-styles", "hooks"),
    ),
    memories=("projects/*/memory/MEMORY.md", "agent-memory/*/MEMORY.md"),
    transcripts=("projects/*/*.jsonl", "projects/*/*/subagents", "projects/*/*/tool-results"),
    pid_files=("sessions/*.json",),
)
CODEX = Profile(
    "codex",
    homes=(".codex",),
    variable="CODEX_HOME",
    saved=("AGENTS.md", "AGENTS.override.md", "memories", "skills", "prompts", "rules", "agents"),
    transcripts=("sessions", "archived_sessions"),
    held=("*.sqlite",),
)
PROFILES = {profile.agent: profile for profile in (HERMES, CLAUDE_CODE, CODEX)}
