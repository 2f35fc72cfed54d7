"""Commands that we print for a person to type, as the system's shells spell them.

On Windows nothing tells whether that shell is PowerShell, cmd or Git Bash.
"""

import re
import shlex
from collections.abc import Iterable

from agent_time_machine.store.platform.system import HAS_SH

# cmd's own `cd` stays on its drive.
CHANGE_FOLDER = "cd" if HAS_SH else "pushd"
# Where a virtual environment has its interpreter.
VENV_PYTHON = "bin/python" if HAS_SH else "Scripts/python.exe"
# Between two commands. Windows PowerShell has no `&&`, and cmd has no `;`.
THEN = " && " if HAS_SH else "\n"


def joined(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))


def quoted(word: str) -> str:
    return for_sh(word) if HAS_SH else for_windows(word)


def for_sh(word: str) -> str:
    """The ^ of "ID^" needs no quotes."""
    stem = word.rstrip("^") or word
    return shlex.quote(stem) + word[len(stem) :]


def for_windows(word: str) -> str:
    """All three read double quotes alike. Where they do not, as for `$`, it is PowerShell's
    spelling, in which the other two find no command to run."""
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    if re.search("[$`]", word) and not re.search("[&|<>'\u2018-\u201b]", word):
        return f"'{word}'"
    word = re.sub('["\u201c-\u201e]', r"\g<0>\g<0>", word)
    word = re.sub("[$`]", r"$('\g<0>')", word)
    # A backslash would escape the closing quote.
    return '"' + word + "\\" * (len(word) - len(word.rstrip("\\"))) + '"'
