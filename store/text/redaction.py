"""Taking credentials out of prompts, commands and output before they are stored.

It knows secrets by their issuer's shape or by the name that they are given. Every pattern runs in
linear time, since the text is anyone's.
"""

import functools
import re

REDACTED = "[redacted]"
# Text is redacted before it is cut, with this much to spare, so that no secret is cut in two.
_MARGIN = 8000

_SHAPES = r"""
    -----BEGIN[ A-Z0-9]{0,30}PRIVATE\ KEY[ A-Z]{0,10}-----
        (?s:.*?)(?:-----END[ A-Z0-9]{0,50}-----|\Z)
  | (?<![\w-])(?:
        (?:sk|rk|pk)[-_](?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}
      | (?:gh[pousr]|github_pat|hf|npm|gsk|r8|sbp|whsec|dop_v1|shp(?:at|ss|ca)|lin_api|ntn)_\w{20,}
      | (?:glpat|glrt|pypi|xai|pplx|tvly|xox[abeprs]|xapp|GOCSPX)-[\w-]{16,}
      | (?:AKIA|ASIA)[0-9A-Z]{16}
      | AIza[\w-]{30,}
      | (?:ya29|hv[sb]|SG)\.[\w.-]{24,}
      | AGE-SECRET-KEY-1[0-9A-Z]+
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | \d{8,10}:AA[\w-]{30,}
    )
  | (?<=hooks\.slack\.com/services/)[\w/]+
  | (?<=discord\.com/api/webhooks/)[\w/-]+
"""
_NAME = r"""(?:
    pass(?:word|wd|phrase)|(?<=[_"'-])(?:pass|pw|pwd|auth|pat|dsn)|secret|token
  | credentials?|(?:api|access|private|secret|signing|encryption|license|master|account)[_ -]?key
  | (?-i:(?<=_)KEY)
)"""
_VALUE = r"""(?P<value>
    \\?"[^"\n]*+"? | '[^'\n]*+'? | [^\s"'`;&|<>(){}\[\],=$][^\s"'`;&|<>]*+
)"""
# In each, `value` is the secret.
_NAMED = (
    r"\bbearer[ ](?P<value>[\w.~+/=-]{12,})",
    rf"""{_NAME}(?:_(?:base|id|\d+))?\\?["']?
        [ \t]{{0,8}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,8}}{_VALUE}""",
    rf"(?<![\w-])--?[\w-]{{0,30}}?{_NAME}[ \t]+(?!-){_VALUE}",
    rf"(?<=_){_NAME}[ \t]+(?=[^\s\d]{{0,60}}\d)(?=\S{{12}}){_VALUE}",
    rf"""{_NAME}[ ](?:is[ ]|to[ ])?(?=[^\s\d]{{0,60}}\d|["'])(?=\S{{6}}){_VALUE}""",
    r"""(?:authorization|cookie)\\?["']?:[ \t]{0,8}\\?["']?(?:(?:bearer|basic|token)[ ])?
        (?P<value>[^\n"']+)""",
    r"://[^\s/:@]{0,200}+:(?P<value>[^\s/]{1,500})@",
    r"://(?P<value>[\w-]{20,200}+)@",
    r"[?&](?:key|sig|signature|x-amz-signature)=(?P<value>[^\s&\"']+)",
    r"""\bcurl\b[^\n|;]{0,300}?[ ](?:-u[ ]?|--user[ =])["']?[^\s:]{0,100}:(?P<value>[^\s"']+)""",
    rf"\b(?:mysql\w{{0,9}}|mariadb)\b[^\n|;]{{0,200}}?[ ](?-i:-p){_VALUE}",
    rf"\b(?:sshpass|login|mongosh)\b[^\n|;]{{0,200}}?[ ](?-i:-p)[ ]?{_VALUE}",
    rf"\bredis-cli\b[^\n|;]{{0,200}}?[ ]-a[ ]{_VALUE}",
    rf"\bidentified[ ]by[ ]{_VALUE}",
)
# Code and messages that only speak of a secret.
_NO_SECRET = re.compile(
    r"""["']?(?:bearer|none|null|nil|true|false|str|string|int|bytes|undefined|\$\{?\w+\}?|)["',.:)]*""",
    re.IGNORECASE,
)


def redact(text: str) -> str:
    shapes, named = _patterns()
    text = shapes.sub(REDACTED, text)
    for pattern in named:
        text = pattern.sub(_hide_value, text)
    return text


def secret_values(text: str) -> list[str]:
    """The values that `redact` hides, without their quotes."""
    shapes, named = _patterns()
    found = [match[0] for match in shapes.finditer(text)]
    for pattern in named:
        values = (match["value"] for match in pattern.finditer(text))
        found += [value.strip("\\\"'") for value in values if not _NO_SECRET.fullmatch(value)]
    return [value for value in dict.fromkeys(found) if value and value != REDACTED]


def head(text: str, length: int) -> str:
    """The start of the text, redacted."""
    kept = redact(text[: length + _MARGIN])
    if len(text) > length + _MARGIN:
        kept = kept[:-200]  # Redaction may have drawn the cut end this near.
    elif len(kept) <= length:
        return kept
    return kept[: length - 1] + "…"


def tail(text: str, length: int) -> str:
    """The end of the text, redacted."""
    start = max(len(text) - length - _MARGIN, 0)
    kept = redact(text[start:])
    return (kept[200:] if start else kept)[-length:]


@functools.cache
def _patterns() -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    flags = re.VERBOSE | re.ASCII
    return re.compile(_SHAPES, flags), [re.compile(one, flags | re.IGNORECASE) for one in _NAMED]


def _hide_value(match: re.Match[str]) -> str:
    if _NO_SECRET.fullmatch(match["value"]):
        return match[0]
    start, end = (place - match.start() for place in match.span("value"))
    return match[0][:start] + REDACTED + match[0][end:]
