"""The paths in a patch that an agent is about to apply."""

import re

from agent_time_machine.store.model.patterns import lazy_pattern

_ENVELOPE = lazy_pattern(
    r"^[ \t]*\*\*\* ?(?:(?:Add|Update|Delete) File|Move to|(Move File)):(.*)$", re.MULTILINE
)
_UNIFIED = lazy_pattern(r"^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+)", re.MULTILINE)


def envelope_paths(patch: str) -> tuple[str, ...]:
    """For the `*** Begin Patch` format."""
    found = []
    for moved, names in _ENVELOPE.findall(patch):
        found += [name.strip() for name in (names.split(" -> ") if moved else [names])]
    return tuple(dict.fromkeys(filter(None, found)))


def unified_paths(patch: str, strip: int) -> tuple[str, ...]:
    """For a unified diff, without the first `strip` parts of each name."""
    names = (name for pair in _UNIFIED.findall(patch) for name in pair if name != "/dev/null")
    return tuple(dict.fromkeys(name.strip('"').split("/", strip)[-1] for name in names))
