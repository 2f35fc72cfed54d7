"""Lower the sizes from which a file is large, so that a test needs little data.

Only this process sees them, and it reads files this small itself.
"""

from agent_time_machine.server import large_files  # noqa: F401  These three keep the real limit.
from agent_time_machine.server.actions.finding import blaming  # noqa: F401
from agent_time_machine.store.brain import collecting  # noqa: F401
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.scanning import saving

WHOLE, IGNORED = 400_000, 100_000


def lower(monkeypatch, whole=WHOLE):
    monkeypatch.setattr(chunks, "LARGEST_WHOLE", whole)
    monkeypatch.setattr(saving, "LARGEST_WHOLE", whole)
    monkeypatch.setattr(saving, "IGNORED_FILE_LIMIT", IGNORED)
