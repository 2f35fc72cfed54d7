"""A program's output as plain lines: no colours, and no prefixes from CI."""

import re

LONGEST_LOG = 4 << 20

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[(#]?.)")
# What CI logs, Docker builds and Compose put before every line.
_PREFIX = re.compile(
    r"(?:\d{4}-\d\d-\d\dT[\d:.]++Z |#\d++ \d++\.\d++ |[a-z][\w.-]*[_-]\d++ ++\| )(?:##\[error\])?"
)


def plain_lines(output: str) -> list[str]:
    if len(output) > LONGEST_LOG:
        output = f"{output[: LONGEST_LOG // 2]}\n{output[-LONGEST_LOG // 2 :]}"
    output = _ESCAPES.sub("", output.lstrip("\ufeff")).replace("\0", "")
    output = re.sub("[\ud800-\udfff]", "\ufffd", output)  # JSON can carry them, and no path can.
    lines = (line.rstrip() for line in re.split(r"\r*\n|\r", output.replace("\r\r", "\r")))
    return [line[found.end() :] if (found := _PREFIX.match(line)) else line for line in lines]
