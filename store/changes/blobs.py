"""Content by its id, read only when it is needed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import lru_cache

from agent_time_machine.store.changes.tokens import Text
from agent_time_machine.store.text.diffing import Span, changed_spans, in_lines
from agent_time_machine.store.text.lines import Hunk, is_binary
from agent_time_machine.store.text.sections import by_section

# A blob's id, or None where there is no file.
Oid = bytes | None
# In order, each hunk with the text that it removed and the text that it added.
Edits = dict[Hunk, tuple[bytes, bytes]]
# Larger files are merged by their lines alone, as git does.
_LARGEST_TOKENIZED = 1_000_000


class Blobs:
    """Content that `is_opaque` names, such as a sealed file or a link, is one unit, never read."""

    def __init__(
        self, read: Callable[[bytes], bytes], is_opaque: Callable[[bytes], bool] = lambda _: False
    ) -> None:
        self._read = lru_cache(8)(read)
        self.is_opaque = is_opaque
        # What merging made, and no store holds.
        self.made: dict[bytes, bytes] = {}
        self.spans = lru_cache(256)(self._spans)
        self.text = lru_cache(16)(self._text)

    def data(self, oid: Oid) -> bytes:
        if oid in self.made:
            return self.made[oid]
        return b"" if oid is None or self.is_opaque(oid) else self._read(oid)

    def keep(self, data: bytes) -> bytes:
        oid = b"made " + hashlib.sha256(data).digest()
        self.made[oid] = data
        return oid

    def is_unit(self, oid: Oid) -> bool:
        if oid is not None and oid not in self.made and self.is_opaque(oid):
            return True
        return is_binary(self.data(oid))

    def is_empty(self, oid: Oid) -> bool:
        return not self.is_unit(oid) and not self.data(oid)

    def has_tokens(self, *oids: Oid) -> bool:
        return not any(self.is_unit(o) or len(self.data(o)) > _LARGEST_TOKENIZED for o in oids)

    def edits(self, before: Oid, after: Oid) -> Edits:
        old, new = self.data(before), self.data(after)
        spans = self.spans(before, after)
        texts = ((old[a:b], new[c:d]) for a, b, c, d in spans)
        return dict(zip(in_lines(old, new, spans), texts, strict=True))

    def _spans(self, before: Oid, after: Oid) -> list[Span]:
        old, new = self.data(before), self.data(after)
        spans = changed_spans(old, new)
        return by_section(old, new, spans) if self.has_tokens(before, after) else spans

    def _text(self, path: bytes, oid: Oid) -> Text:
        return Text(self.data(oid), path)
