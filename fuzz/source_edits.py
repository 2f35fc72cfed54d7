"""Fuzzes the reading of source code, which recover meets while it is broken.

pip install atheris && python fuzz/source_edits.py -max_total_time=60
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agent_time_machine.store"]):
    from agent_time_machine.store.finding.code.behaviour import regions
    from agent_time_machine.store.history.edits import text_lines
    from agent_time_machine.store.syntax.source import Source, references
    from agent_time_machine.store.text.lines import hunks

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.store.finding.broken_projects import PROJECTS

EXTENSIONS = ["py", "js", "go", "rs", "c", "java", "yml"]
CUT = b"\x01"


def one_input(data):
    """A byte for the language, then the text before an edit, and after it."""
    path = f"file.{EXTENSIONS[data[0] % len(EXTENSIONS) if data else 0]}"
    old, new = (Source(path, text_lines(side)) for side in data[1:].partition(CUT)[::2])
    changes = hunks(old.lines, new.lines)

    found = list(regions(old, new, changes, lambda name: len(name) % 2 == 0))

    assert [hunk for region in found for hunk in region.hunks] == changes
    assert len(new.code) == len(new.lines)
    owned = sorted(line for each in new.definitions for line in each.own_lines)
    assert owned == list(range(len(new.lines)))
    for each in new.definitions:
        references(each, each.own_lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for name, broken in PROJECTS.items():
            extension = broken.path.rpartition(".")[2]
            language = EXTENSIONS.index(extension) if extension in EXTENSIONS else 1
            sides = (files[broken.path].encode() for files in (broken.files, broken.fault))
            Path(corpus, name).write_bytes(bytes([language]) + CUT.join(sides))
        defaults = ["-max_total_time=30", "-timeout=5", "-max_len=600"]
        defaults += [f"-artifact_prefix={corpus}-"]
        atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:], corpus], one_input)
        atheris.Fuzz()
