"""Lets `tm setup --remove` give back a settings file byte for byte.

Adding our entry and removing it again can change the formatting: a `"hooks": {}` that was there
before is dropped as empty. Setup stores that difference as a patch, and removal applies it. No copy
of the file is kept, since agents' settings hold tokens.
"""

import hashlib

from rapidfuzz.distance import Levenshtein

from agent_time_machine.server.setup.manifest import FormattingPatch


def diff(original: str, stripped: str) -> FormattingPatch:
    edits = [
        (step.src_start, step.src_end, original[step.dest_start : step.dest_end])
        for step in Levenshtein.opcodes(stripped, original, score_hint=1)
        if step.tag != "equal"
    ]
    return _digest(stripped), edits


def apply(patch: FormattingPatch, stripped: str) -> str:
    """A file that has been edited since stays as it is."""
    digest, edits = patch
    for start, end, old in reversed(edits) if digest == _digest(stripped) else ():
        stripped = stripped[:start] + old + stripped[end:]
    return stripped


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
