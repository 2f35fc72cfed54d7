"""An edit is some spans of an original file, so that any edits that do not touch can be joined."""

from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    kind: str
    # The function that it lies in or before.
    function: str
    # Each is a start and an end in bytes, and the text that goes there.
    spans: list

    def touches(self, other):
        return self.path == other.path and any(
            start <= other_end and other_start <= end
            for start, end, _ in self.spans
            for other_start, other_end, _ in other.spans
        )


def applied(original, path, edits):
    """The file's bytes once those of the edits that are its own have been made."""
    data = (original / path).read_bytes()
    spans = [span for edit in edits if edit.path == path for span in edit.spans]
    for start, end, text in sorted(map(tuple, spans), reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data


def indentation(data, at):
    """Where the line begins and its indentation, if nothing else comes before `at` on it."""
    start = data.rfind(b"\n", 0, at) + 1
    return None if data[start:at].strip() else (start, data[start:at].decode())
