"""Words without which a command, in any shell, does not do a thing. They spare most the parser."""

import re

# PowerShell and cmd take their own in any case. `move` and `copy` also begin `Move-Item`.
MOVES = re.compile(r"\b(?:mv|(?i:move|mi|ren|rename|rni))\b")
TRANSFERS = re.compile(
    rf"{MOVES.pattern}|\b(?:cp|rsync|tar|zip|(?i:(?:x|robo)?copy|cpi|compress-archive))\b"
)
MAKES_FOLDERS = re.compile(r"(?i)mkdir|(?<![.\w])(?:md|ni|new-item)\b")
REMOVES_FOLDERS = re.compile(
    r"\brm\s+-\w*[rR]|(?i:\b(?:remove-item|ri|del)\b.{0,500}\s-r|\b(?:rd|rmdir)\b.{0,500}/s\b)"
)
# What it writes may be spelt out on the line. In PowerShell a bare string does, as in `'a' > b`.
SPELLS_CONTENT = re.compile(
    r"<<|\b(?:echo|printf|g?sed|perl|apply_patch)\b"
    r"""|(?i:\b(?:(?:set|add)-content|out-file|tee-object|write-output|new-item|ni|ac)\b)"""
    r"""|(?i:::(?:write|append)all)|(?:^|[\n;{"]) ?@?['"](?s:.{0,2000})>"""
)
