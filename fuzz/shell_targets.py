"""Fuzzes the reading of shell commands. Nothing is run or written.

pip install atheris && python fuzz/shell_targets.py -max_total_time=60
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agent_time_machine"]):
    from agent_time_machine.store.model.timeline import Shell
    from agent_time_machine.store.shell import cmd, cmdlets, powershell, programs  # noqa: F401
    from agent_time_machine.store.shell.targets import find_targets

# Each byte from 128 up stands for one of these, which mutation alone would be slow to find.
SYNTAX = r"""
    && || ;; $( $(( )) ${ $' <( <<E <<- <<< >& 2> [[ ]] {a,b} {1..3} ** $x x= $PWD ~/ \x \u for in
    case esac function cd pushd popd eval bash -c xargs -I{} -name -delete -exec -i -t -C -m -x do
    clean worktree remove apply checkout run test env timeout python uv npm echo .env '.env' d/ a
    ri mi gci % ? -Recurse -Filter $_ $env:x @( @{ @' '@ <# Join-Path foreach del ren %x% ^ if
"""
WORDS = [*SYNTAX.split(), *programs.RULES, "\nE\n", "--- a\n+++ b\n", "*** Add File: "]


def one_input(data):
    pieces = (chr(byte) if byte < 128 else f" {WORDS[byte % len(WORDS)]} " for byte in data[1:])
    command = "".join(pieces)
    if data[:1] == b"r":
        command = data[1:].decode(errors="surrogateescape")
    # So that globs and `find` stay in the scratch folder.
    shell = [*Shell][len(data) % len(Shell)]
    command = command if shell is Shell.SH else command.replace("\\", "/")
    command = re.sub(r"(?<![d~])/", "d/", re.sub(r"\.\.+(?![0-9])", ".", command))

    found = find_targets(command, ROOT, ROOT, shell=shell)

    for path in (*found.paths, *found.swept, *found.folders):
        assert os.path.isabs(path) and "\0" not in path, (command, path)
    assert not (found.harmless and (found.swept or found.not_covered)), command


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as ROOT:
        Path(ROOT, "d").mkdir()
        for name in ("a", "b c", "d/a"):
            Path(ROOT, name).write_text("--- a/a\n+++ b/a\n")
        defaults = ["-max_total_time=30", "-timeout=5", "-len_control=0", "-max_len=100"]
        defaults += [f"-artifact_prefix={ROOT}-"]
        atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:]], one_input)
        atheris.Fuzz()
