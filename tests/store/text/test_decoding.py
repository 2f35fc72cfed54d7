import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_time_machine.store.history.edits import text_lines
from agent_time_machine.store.text.decoding import WINDOWS_1252, decoded, is_utf16


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decoded(text.encode()) == decoded(text.encode(), WINDOWS_1252) == text
    assert not is_utf16(text.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    saved = "\ufeffcafé\r\n€".encode(encoding)

    assert decoded(saved) == "café\r\n€"
    assert is_utf16(saved) == (encoding != "utf-8")


@pytest.mark.parametrize(
    ("saved", "lines"),
    [
        (b"caf\xe9 \x80\n" + "café\n".encode() + b"\xe9", ["café €", "café", "é"]),
        ("\ufeffa\nb".encode("utf-16-be") + b"\0", ["a", "b\ufffd"]),
        (b"\x89PNG\r\n\x1a\n\0", []),
    ],
)
def test_a_bad_byte_affects_only_its_own_line(saved, lines):
    assert [line.decode() for line in text_lines(saved)] == lines
