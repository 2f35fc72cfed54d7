"""Bytes as text, by the WHATWG's rule: UTF-8, unless a byte order mark says UTF-16."""

import codecs

import webencodings

# For `errors`: a line that is not UTF-8 is read as older Windows editors save it.
WINDOWS_1252 = "tm.windows-1252"


def decoded(data: bytes, errors: str = "replace") -> str:
    """The byte order mark is dropped."""
    return webencodings.decode(data, webencodings.UTF8, errors)[0]


def is_utf16(data: bytes) -> bool:
    return webencodings.decode(data[:2], webencodings.UTF8)[1] is not webencodings.UTF8


def _rest_of_line(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    end = error.object.find(b"\n", error.start) + 1 or len(error.object)
    return error.object[error.start : end].decode("cp1252", "replace"), end


codecs.register_error(WINDOWS_1252, _rest_of_line)
