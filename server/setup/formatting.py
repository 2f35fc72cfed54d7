"""What adding our part to a file and removing it again would change: an empty list, some spaces.

It is noted at the installation, so that a removal can give back the same bytes. No copy of the file
is kept, since agents' settings hold tokens.
"""

import hashlib

from rapidfuzz.distance import Levenshtein

from agent_time_machine.server.setup.manifest import FormattingPatch


def find(original: str, left: str) -> FormattingPatch:
    edits = [
        (step.src_start, step.src_end, original[step.dest_start : step.dest_end])
        for step in Levenshtein.opcodes(left, original, score_hint=1)
        if step.tag != "equal"
    ]
    return _digest(left), edits


def apply(patch: FormattingPatch, left: str) -> str:
    """A file that has been edited since stays as it is."""
    digest, edits = patch
    for start, end, old in reversed(edits) if digest == _digest(left) else ():
        left = left[:start] + old + left[end:]
    return left


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
