"""Text as any editor or shell saves it."""


def decoded(data: bytes) -> str:
    """A byte order mark is dropped. PowerShell's `>` writes UTF-16."""
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if wide else "utf-8-sig", "replace")
