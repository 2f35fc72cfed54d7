"""Words without which a command, in any shell, does not do a thing. They spare most the parser."""

from agent_time_machine.store.model.patterns import lazy_pattern

# PowerShell and cmd take their own in any case. `move` and `copy` also begin `Move-Item`.
MOVES = lazy_pattern(r"\b(?:mv|(?i:move|mi|ren|rename|rni))\b")
TRANSFERS = lazy_pattern(
    rf"{MOVES.pattern}|\b(?:cp|rsync|tar|zip|(?i:(?:x|robo)?copy|cpi|compress-archive))\b"
)
MAKES_FOLDERS = lazy_pattern(r"(?i)mkdir|(?<![.\w])(?:md|ni|new-item)\b")
REMOVES_FOLDERS = lazy_pattern(
    r"\brm\s+-\w*[rR]|(?i:\b(?:remove-item|ri|del)\b.{0,500}\s-r|\b(?:rd|rmdir)\b.{0,500}/s\b)"
)
# What it writes may be spelt out on the line. In PowerShell a bare string does, as in `'a' > b`.
SPELLS_CONTENT = lazy_pattern(
    r"<<|\b(?:echo|printf|g?sed|perl|apply_patch)\b"
    r"""|(?i:\b(?:(?:set|add)-content|out-file|tee-object|write-output|new-item|ni|ac)\b)"""
    r"""|(?i:::(?:write|append)all)|(?:^|[\n;{"]) ?@?['"](?s:.{0,2000})>"""
)
