"""Taking credentials out of prompts, commands and output, as they are stored and as they are read.

It knows a secret by its issuer's shape, by the name that it is given, by the program that it is
handed to, or by a sentence that calls it a password. Redacting twice changes nothing more.

Every pattern runs in linear time, since the text is anyone's. Each is compiled and tried only
when the text holds one of its cues, since every listing passes through here.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator

from agent_time_machine.store.redaction.password_phrases import phrase_spans
from agent_time_machine.store.redaction.password_programs import may_hold_password

REDACTED = "[redacted]"
# Text is redacted before it is cut, with this much to spare, so that no secret is cut in two.
_MARGIN = 8000
_LONGEST_REMEMBERED = 2000
_MOST_PASSWORDS = 200
# A shorter value is not looked for in other texts: the 1 of `TOKEN=1` is also in "1 failed".
_SHORTEST_REPEATED = 3
# The quotes and escapes of sh, PowerShell and cmd.
_QUOTING = r"""[\\'"`^]"""

_SHAPE_CUES = """
    -----BEGIN sk- sk_ rk- rk_ pk- pk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ hf_ npm_ r8_ sbp_ whsec_
    dop_v1_ shpat_ shpss_ shpca_ lin_api_ ntn_ glpat- glrt- pypi- xai- pplx- tvly- xox xapp- GOCSPX-
    AKIA ASIA AIza ya29. hvs. hvb. SG. AGE-SECRET eyJ :AA hooks.slack.com discord.com
"""
_NAME_CUES = """
    passw passp _pass "pass 'pass -pass _pw "pw 'pw -pw _auth "auth 'auth -auth _pat "pat 'pat -pat
    dsn secret token credential key
"""
_PHRASE_CUES = ("passw", "passp", "passc", "pass w", "pass p", "pass c", "pw ", "pwd ")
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
# Code that fetches a secret: `get_token()`, `load(path)`, `request.form["password"]`.
_CALL = r"""[a-z_][a-z_.]{0,80}+(?:\(\)|\([a-z_.]{1,40}+[,)](?![\w!])|[(\[]["'][a-z_]{1,40}+["'])"""
# "token: refresh on expiry" is a topic and a sentence. A token is never one short word.
_TOPIC = r"(?<![\w-])token:[ ](?-i:[a-z]{2,12}[ ](?!and\b|for\b)[a-z]{1,20})(?![\w=:])"
# As in "base64-encoded".
_TREATED = r"[a-z]{1,20}-?\d{1,3}-(?:encoded|encrypted|hashed|salted)(?![\w-])"
_SQL_VALUE = r"""[ \t(]{0,8}[NE]?[\\'"]{1,8}+(?P<value>[^\n\\'"]++)"""
# Cues in lower case, and a pattern in which `value` is the secret.
_NAMED = (
    ("bearer", r"\bbearer[ ](?P<value>[\w.~+/=-]{12,})"),
    (_NAME_CUES, rf"""(?!{_TOPIC}){_NAME}(?:_(?:base|id|\d+))?\\?["']?
        [ \t]{{0,8}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,8}}(?!{_CALL}){_VALUE}"""),
    # Alone on the next line. With a colon at its end, it would be a key of nested YAML.
    ("passw passp", r"""pass(?:word|wd|phrase):[ \t\r]{0,8}\n\s{0,16}
        (?P<value>\S{1,200}+)(?<!:)(?=[ \t\r]{0,8}(?:\n|\Z))"""),
    (_NAME_CUES, rf"(?<![\w-])--?[\w-]{{0,30}}?{_NAME}[ \t]+(?!-){_VALUE}"),
    (_NAME_CUES, rf"(?<=_){_NAME}[ \t]+(?=[^\s\d]{{0,60}}\d)(?=\S{{12}}){_VALUE}"),
    ("password identified", rf"""\b(?:alter|create|grant)\s[^;]{{0,200}}?
        \b(?:password|identified[ ](?:with[ ]\w{{1,40}}[ ])?by){_SQL_VALUE}"""),
    ("password", rf"\bset[ ]password\b[^;=\n]{{0,100}}=(?:[ ]?password)?{_SQL_VALUE}"),
    (_NAME_CUES, rf"""{_NAME}[ ](?:is[ ]|to[ ])?(?!{_TREATED})
        (?=[^\s\d]{{0,60}}\d|["'])(?=\S{{6}}){_VALUE}"""),
    ("authorization cookie", r"""(?:authorization|cookie)\\?["']?:[ \t]{0,8}\\?["']?
        (?:(?:bearer|basic|token)[ ])?(?P<value>[^\s"'][^\n"']*)"""),
    ("://", r"://[^\s/:@]{0,200}+:(?P<value>[^\s/]{1,500})@"),
    ("://", r"://(?P<value>[\w-]{20,200}+)@"),
    ("key= sig= signature=", r"[?&](?:key|sig|signature|x-amz-signature)=(?P<value>[^\s&\"']+)"),
    ("mysql mariadb", rf"\b(?:mysql\w{{0,9}}|mariadb)\b[^\n|;]{{0,200}}?[ ](?-i:-p){_VALUE}"),
    ("login", rf"\blogin\b[^\n|;&]{{0,200}}?[ ](?-i:-p)[ ]?{_VALUE}"),
    ("config", rf"""\bconfig[ ](?:[\w-]{{1,20}}[ ]){{0,3}}[\w-]{{1,40}}\.[\w.-]{{0,80}}?
        (?:pass|password|token|secret)[ ](?!-){_VALUE}"""),
    ("setx", rf"""\bsetx(?:\.exe)?[ ](?:/m[ ])?"?\w{{0,60}}?{_NAME}"?[ ]{_VALUE}"""),
    ("setenvironmentvariable", rf"""setenvironmentvariable\(["']\w{{0,60}}?{_NAME}["'],[ ]?
        (?=["']){_VALUE}"""),
    ("identified", rf"\bidentified[ ]by[ ]{_VALUE}"),
    # A title cuts a command short, maybe before the program that tells what was piped into it.
    ("…", r"\b(?:echo|printf)[ ](?P<value>[^|;&>…\n]{1,60}+)(?:\|[^;&…\n]{0,60}+)?…"),
)  # fmt: skip
# Code and messages that only speak of a secret.
_NO_SECRET = r"""(?x)["']?
    (?:bearer|none|null|nil|true|false|str|string|int|bytes|undefined|\$\{?\w+\}?|)["',.:)]*"""
# Gives the start and the end of each secret of one kind.
_Finder = Callable[[str], Iterator[tuple[int, int]]]


def redact(text: str, beside: str = "") -> str:
    """With `beside`, such as the command whose output this is, its secrets go too."""
    if text and beside:
        text = _without(text, _repeatable(beside))
    return _remembered(text) if len(text) <= _LONGEST_REMEMBERED else _redacted(text)


def secret_values(text: str) -> list[str]:
    """The values that `redact` hides, without their quotes."""
    found = _passwords(text)
    for spans in _finders(text):
        found += [text[start:end].strip("\\\"'") for start, end in spans(text)]
    return [value for value in dict.fromkeys(found) if value and REDACTED not in value]


def issued_secrets(text: str) -> set[str]:
    """Only those that have an issuer's shape, which ordinary code does not."""
    has_cue = any(map(text.__contains__, _cues(_SHAPE_CUES)))
    return {text[start:end] for start, end in _shape_spans(text)} if has_cue else set()


def head(text: str, length: int, beside: str = "") -> str:
    """The start of the text, redacted."""
    kept = redact(text[: length + _MARGIN], beside)
    if len(text) > length + _MARGIN:
        kept = kept[:-200]  # Redaction may have drawn the cut end this near.
    elif len(kept) <= length:
        return kept
    return kept[: length - 1] + "…"


def tail(text: str, length: int, beside: str = "") -> str:
    """The end of the text, redacted."""
    start = max(len(text) - length - _MARGIN, 0)
    kept = redact(text[start:], beside)
    return (kept[200:] if start else kept)[-length:]


def _redacted(text: str) -> str:
    text = _without(text, _passwords(text))
    for spans in _finders(text):
        pieces, done = [], 0
        for start, end in spans(text):
            pieces += [text[done:start], REDACTED]
            done = end
        text = "".join(pieces) + text[done:]
    return text


_remembered = functools.lru_cache(maxsize=4096)(_redacted)


@functools.lru_cache(maxsize=64)
def _repeatable(text: str) -> list[str]:
    return [value for value in secret_values(text) if len(value) >= _SHORTEST_REPEATED]


def _finders(text: str) -> Iterator[_Finder]:
    """Those that may find something in this text."""
    lower = text.lower()
    if any(map(text.__contains__, _cues(_SHAPE_CUES))):
        yield _shape_spans
    named = any(map(lower.__contains__, _cues(_NAME_CUES)))
    for cues, pattern in _NAMED:
        if named if cues is _NAME_CUES else any(map(lower.__contains__, _cues(cues))):
            yield functools.partial(_value_spans, pattern)
    if any(map(lower.__contains__, _PHRASE_CUES)):
        yield phrase_spans


def _shape_spans(text: str) -> Iterator[tuple[int, int]]:
    return (match.span() for match in re.finditer(_SHAPES, text, re.VERBOSE | re.ASCII))


def _value_spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    compiled, done = re.compile(pattern, re.VERBOSE | re.ASCII | re.IGNORECASE), 0
    while match := compiled.search(text, done):
        if _closes_quotation(text, match.start("value")):
            done = match.start("value") + 1
            continue
        value, done = match["value"], match.end()
        hidden = value.strip("\\\"' ") == REDACTED
        if not hidden and not re.fullmatch(_NO_SECRET, value, re.IGNORECASE):
            yield match.span("value")


def _closes_quotation(text: str, at: int) -> bool:
    """As the second quote of `grep "password=" src` does, which so begins no value."""
    closing = re.match(r"""\\?(["'])(?:[\s;|)]|\Z)""", text[at : at + 3])
    if closing is None:
        return False
    opening = text.rfind(closing[1], max(at - 200, 0), at)
    before = text[max(opening - 2, 0) : max(opening, 0)].removesuffix("\\")[-1:]
    return opening >= 0 and before in " \t\n=(" and "\n" not in text[opening:at]


@functools.cache
def _cues(text: str) -> list[str]:
    return text.split()


def _passwords(text: str) -> list[str]:
    if not may_hold_password(text):
        return []
    from agent_time_machine.store.redaction.passwords import passwords_in

    return [value for value in passwords_in(text) if REDACTED not in value]


def _without(text: str, values: Iterable[str]) -> str:
    """Every mention of these values is hidden, however the shell's quotes break it up."""
    lines = {line.strip() for value in values for line in value.splitlines()} - {""}
    if not lines:
        return text
    if len(lines) > _MOST_PASSWORDS:
        return REDACTED
    spellings = map(_spelling, sorted(lines, key=len, reverse=True))
    return re.sub("|".join([re.escape(REDACTED), *spellings]), REDACTED, text)


def _spelling(value: str) -> str:
    letters = re.sub(_QUOTING, "", value)
    pattern = re.escape(value)
    if 0 < len(letters) <= 100:
        pattern += "|" + f"{_QUOTING}{{0,8}}+".join(map(re.escape, letters))
    if len(value) >= 8 or not value.isalnum():
        return pattern
    # A short word may be a part of others. It does follow the n of `\n`, or an option's letter.
    return rf"(?:(?<![^\W_])|(?<=\\n)|(?<=\s-\w)|(?<=\s-hp))(?:{pattern})(?![^\W_])"
