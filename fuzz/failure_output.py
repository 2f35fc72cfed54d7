"""Fuzzes the reading of failure output, and all that recover does with it.

pip install atheris && python fuzz/failure_output.py -max_total_time=60
"""

import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agent_time_machine.store.finding"]):
    from agent_time_machine.store.finding import commands, failures, suspects
    from agent_time_machine.store.finding.code.files import Files
    from agent_time_machine.store.finding.failure_context import place_cases
    from agent_time_machine.store.finding.verifying import verify_words
    from agent_time_machine.store.shell.summaries import output_verdict

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.project import Project
from tests.store.finding.broken_projects import OUTPUTS, PROJECTS

# No file of the project has any other character in its name, so one would be the output's.
PLAIN_WORD = re.compile(r"[\w./:,=-]+|\^\w+\$(?:\|\^\w+\$)*")
# A byte 0xFE picks one of these, which mutation alone would be slow to find.
PIECES = (
    "\n~\nFAILED ~\nE   ~\n___ ~ ___\n~::~\nFAIL: t (~\n--- FAIL: ~\nFAIL\t~\n FAIL  ~ > ~\n  ● "
    "~\nnot ok 1 - ~\n  1) ~ <<< FAILURE~<testcase name='~' classname='~'><failure>~&#~\x1b[~../"
    "~C:\\~file://~%00~/site-packages/~tests/test_cart.py~cart/cart_test.go~src/tax.h~shop.TaxTest"
    '~test/cart.test.js~:0~:999~(1,1):~File "~", line 0~$(x)~\n\tat ~Error: ~name \''
).encode().split(b"~")  # fmt: skip


def one_input(data):
    data = re.sub(rb"(?s)\xfe(.)", lambda pick: PIECES[pick[1][0] % len(PIECES)], data)
    # After a byte 0xFF, the next few are repeated: long runs are what make a pattern slow.
    data = re.sub(rb"(?s)\xff(.{1,3})", lambda run: run[1] * 5000, data, count=2)
    output = data.decode(errors="surrogateescape")

    output_verdict(output)
    failure = failures.parse(output)
    failing = place_cases(FILES, failure)
    words = verify_words(FILES, failure.runner, failing) or []
    if len(data) % 16 == 0:  # It takes far longer than the rest.
        suspects.rank(WORKSPACE, FILES, TODAY, failing, commands.Window())

    assert all(FILES.has(place.path) for each in failing for place in each.places)
    assert shlex.split(shlex.join(words)) == words
    assert all(map(PLAIN_WORD.fullmatch, words)), words


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "project"), home=Path(scratch, "home"))
        project.snapshot({k: v for broken in PROJECTS.values() for k, v in broken.files.items()})
        for name in ("pytest", "jest", "go", "cargo", "gcc", "junit"):
            project.edit(PROJECTS[name].fault)
        WORKSPACE = project.ctx.workspace
        TODAY = WORKSPACE.snapshots.latest().after
        FILES = Files(WORKSPACE, TODAY)
        corpus = shutil.copytree(OUTPUTS, Path(scratch, "corpus"))
        defaults = ["-max_total_time=30", "-timeout=10", "-max_len=700"]
        defaults += [f"-artifact_prefix={scratch}-"]
        atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:], str(corpus)], one_input)
        atheris.Fuzz()
