"""Whether a task or a script may delete in a build folder, which its command does not name."""

import os
import re
from collections.abc import Sequence

from agent_time_machine.store.model.file_names import is_build_output
from agent_time_machine.store.shell.reading import runs_tasks

# As in `make distclean`, `npm run clean:all`, `rake clobber` and `./cleanup.sh`.
_CLEANING = (
    r"(?i)(?:.*[:_-])?(?:(?:dist|real|mostly|deep)?clean(?:up|all)?|clobber|mrproper)(?:[:_.-].*)?"
)
_INTERPRETER = r"(?:ba|z|da)?sh|node|python[\d.]*|ruby|perl|task|invoke|tsc|meson|cmake"
_REMOVAL = rb"\b(?:rm|rmtree|rmSync|rm_rf|rimraf|delete)\b"
_LONGEST_WORD = 200
_LONGEST_SCRIPT = 32 << 10


def cleans_builds(name: str, program: str, words: Sequence[str], cwd: str) -> bool:
    """It goes by the name, and by the text of a script. `program` is the name as typed."""
    is_interpreter = re.fullmatch(_INTERPRETER, name) is not None
    tasks = [name, *map(os.path.basename, words if is_interpreter or runs_tasks(name) else ())]
    if any(len(task) < _LONGEST_WORD and re.fullmatch(_CLEANING, task) for task in tasks):
        return True
    script = next((w for w in words if w[:1] != "-"), "") if is_interpreter else program
    return (is_interpreter or "/" in script) and _removes_builds(os.path.join(cwd, script))


def _removes_builds(script: str) -> bool:
    """Whether one of its lines has a removal and the name of a build folder."""
    try:
        if not os.path.isfile(script):
            return False
        with open(script, "rb") as file:
            text = file.read(_LONGEST_SCRIPT)
    except (OSError, ValueError):
        return False
    lines = (line for line in text.splitlines() if re.search(_REMOVAL, line))
    return any(is_build_output(word) for line in lines for word in re.findall(rb"[\w.-]+", line))
