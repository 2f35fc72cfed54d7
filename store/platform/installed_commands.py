"""The commands that we install for another program to run, as the system's shell spells them."""

import re
import sys
from pathlib import Path

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows import commands as _native
else:
    from agent_time_machine.store.platform.unix import commands as _native

SCRIPT_SUFFIX, SCHEDULE_ADVICE = _native.SCRIPT_SUFFIX, _native.SCHEDULE_ADVICE
hook_line, quiet_script, daily_line = _native.hook_line, _native.quiet_script, _native.daily_line
as_one_command = _native.as_one_command


def runs_hook(line: str, script_name: str) -> bool:
    """Whether a `hook_line` runs a script of this name, from any folder and interpreter."""
    return re.search(rf" -I -S .*/{re.escape(script_name)}'? ", line, re.DOTALL) is not None


def forwarder_script(variables: list[bytes], home: Path, address: Path, python: str) -> bytes:
    """A copy of `forwarder`, which runs by itself with the agent's name as its argument."""
    places = f"{bytes(home)!r}, {bytes(address)!r}"
    start = f"\n\nuse_python({python!a})\n"
    start += f"main({variables}, {places}, sys.argv[1].encode())\n{_native.QUICK_EXIT}\n"
    return Path(_native.__file__).with_name("forwarder.py").read_bytes() + start.encode()
