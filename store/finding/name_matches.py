"""Whether the output speaks of the very names and values that an edit changed."""

import math
import re

from agent_time_machine.store.finding.code.behaviour import Region
from agent_time_machine.store.finding.failure_context import FailureContext
from agent_time_machine.store.syntax.source import NAME, TEXT, Definition

NAMED_IN_ERROR = 12.0
_MANY_TOKENS, _MOST_TOKENS = 25, 200
_SHORTEST_MESSAGE = 10
# The name that an error is about.
_SUBJECT = re.compile(
    r"(?:name|attribute|variable|argument|named|key|KeyError:|reading|[pP]roperty|module|method"
    r"|(?<![Ii]n )function|value|type|field|member|identifier|reference to|import|for|of)"
    r" ?[`'\"‘]++([\w./:-]++)|\b(\w++) is not (?:defined|a )|undefined: (?:\w++\.)?(\w++)"
    r"|\b(\w++)\(\) (?:missing|takes|got)|\b(\w++)[’']? (?:undeclared|undefined)"
    r"|symbol: ++\w++ (\w++)"
)


class NameMatches:
    def __init__(self, context: FailureContext) -> None:
        self._context = context
        subjects = (name for found in _SUBJECT.findall(context.crash_text) for name in found)
        self.subjects = {part for name in subjects for part in NAME.findall(name)[-1:]}

    def of(self, region: Region) -> tuple[float, str]:
        """A factor for the edit's score, and the reason for it."""
        best = 1.0, ""
        for verb, tokens in (("removes", region.removed), ("adds", region.added)):
            for token in tokens[:_MOST_TOKENS]:
                factor = self._token_factor(token, region, removed=verb == "removes")
                if factor > best[0]:
                    best = factor, f"it {verb} {token[:60]}, which is in the output"
        # A large edit has many names, so it means less that one of them comes up.
        return (math.sqrt(best[0]), best[1]) if len(region.added) > _MANY_TOKENS else best

    def message_from(self, definition: Definition) -> str:
        """A sentence of the output that this function writes, which shows that it ran."""
        if definition.kind != "function":
            return ""
        return self.message_in([definition.source.code[at] for at in definition.own_lines])

    def message_in(self, code: list[str]) -> str:
        texts = (_fixed_part(each) for line in code for each in TEXT.findall(line))
        sentences = (text for text in texts if len(text) >= _SHORTEST_MESSAGE and " " in text)
        return next((text[:60] for text in sentences if text in self._context.said), "")

    def _token_factor(self, token: str, region: Region, *, removed: bool) -> float:
        context = self._context
        if token.strip("\"'") in self.subjects:
            return NAMED_IN_ERROR
        if token.isdigit():
            return 2.0 if len(token) > 1 and re.search(rf"\b{token}\b", context.errors) else 1.0
        if token[0] not in "\"'":
            return 1.0
        text = _fixed_part(token)
        if len(text) < 4 or not re.search(rf"(?<!\w){re.escape(text)}(?!\w)", context.said):
            return 1.0
        # It says nothing if other code could have written it, or the other side of the edit.
        other_side = region.added if removed else region.removed
        if context.graph.is_written(text, 1 if removed else 2, in_tests=False):
            return 1.0
        return 2.0 if any(text in other for other in other_side) else min(len(text), NAMED_IN_ERROR)


def _fixed_part(quoted: str) -> str:
    """The longest stretch of a string that is printed as it stands."""
    return max(re.split(r"%\w|\$?\{[^}]*\}|\\.", quoted[1:-1]), key=len).strip()
