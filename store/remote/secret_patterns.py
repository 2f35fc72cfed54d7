"""Secrets that are known by their surroundings, such as `password: …`, and not by their form.

A user cannot override a finding, so a rule must let through the text that only talks about secrets:
placeholders, variables' names, and code that fetches one.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

_NAMED = re.compile(
    rb"(?:(?P<password>pass(?:word|wd|phrase)|_(?:pass|pwd))"
    rb"|secret(?:[_ -]?(?:access[_ -]?)?key(?:_base)?)?|token|credentials?"
    rb"|(?:api|access|auth|private|signing|encryption|license|account|app|master)[_ -]?key)"
    rb"(?:[_-](?:prod|production|live|dev|\d))?"
    # The name may end a quotation, be bold, or be followed by where it works.
    rb"""[\\"'`*\]]{0,3}(?: for [\w.@ -]{1,40}?)?(?:[ \t]{0,8}(?::=|=>|[:=])| is:? )[ \t*]{0,8}"""
    rb"""\\?(?P<quote>["'`]?)(?P<value>[^\s"'`\\]{8,400})"""
)
_FLAG = re.compile(
    rb"""--(?:(?P<password>password)|token|api-key) (?P<quote>["']?)(?P<value>[^\s"'`]{8,400})"""
)
_BEARER = re.compile(rb"(?:bearer|authorization: ?(?:basic|token))[ :=]{1,3}([\w.~+/=-]{16,400})")
_IN_URL = re.compile(rb"""://[^\s/:@"']{0,80}:([^\s/@"']{6,200})@[\w\[]""")
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rb"""(?:[\s"',>#+]|\\[rn]){0,40}(?:[A-Za-z0-9+/]{32}|Proc-Type:|Version:|Comment:)"""
)
# Kingfisher also checks these keys' lengths and checksums, which vendors change without notice.
_PREFIXED = re.compile(
    rb"(?:sk-|[sr]k_live_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-|hf_|npm_|pypi-"
    rb"|gsk_|xai-|pplx-|tvly-|r8_|dop_v1_|shpat_|AIza|ya29\.|SG\.|AGE-SECRET-KEY-)([\w.-]{24,400})"
)
_AWS_ID = re.compile(rb"A[KS]IA([A-Z0-9]{16})\b")
_WEBHOOK = re.compile(rb"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,400})")
_BOT = re.compile(rb":AA([\w-]{32,34})(?![\w-])")
_PLACEHOLDER = re.compile(
    rb"example|placeholder|your[_ -]|[_-]here\b|change[_-]?(?:me|this)|replace[_-]|redacted|dummy"
    rb"|xxxxx|\*\*\*|\.\.\.|\xe2\x80\xa6|0000000|^[$%]\(?[a-z_]+\)?[s%]?$|^\$?[{<\[].*[}>\]]$"
    rb"|^(?:my|the|a|test|new|old)?[_-]?(?:pass(?:word|wd)?|secret|token|test)[1-6]{0,6}$",
    re.IGNORECASE,
)
_EXPRESSION = re.compile(rb"^[$<{\[(%~]|^\.{0,2}/[a-z.]+/|://|^[\w.]+[(\[]|[{<]\w+[}>]")
_IDENTIFIER = re.compile(
    rb"[a-z_][a-z0-9_]*(?:\.\w+)+|[a-z_]+\d?(?:_[a-z]+\d?)*|[A-Z]+\d*(?:_[A-Z]+\d*)+"
)
# Minified code and connection strings go on without a space.
_MORE_CODE = re.compile(rb"(?:[,;?&)}]|\|\|).*[:=(].*")
_KEY_LIKE = re.compile(rb"[\w+/.~-]{16,}=*")


def find(data: bytes) -> Iterator[tuple[int, str]]:
    """The offset and kind of each secret."""
    lowered = data.lower()
    for pattern in (_NAMED, _FLAG):
        for match in pattern.finditer(lowered):
            value = data[slice(*match.span("value"))]
            if not match["quote"]:
                value = _MORE_CODE.sub(b"", value).rstrip(b".,;:)]}*")
            if match["password"] and _is_password(value):
                yield match.start(), "a password"
            elif _is_key(value.partition(b"&")[0]):
                yield match.start(), "a key or token"
    for match in _BEARER.finditer(lowered):
        if _is_key(data[slice(*match.span(1))]):
            yield match.start(), "an authorization header"
    for match in _IN_URL.finditer(data):
        if _is_password(unquote_to_bytes(match[1])):
            yield match.start(), "a password in a URL"
    for match in _PRIVATE_KEY.finditer(data):
        yield match.start(), "a private key"
    for pattern in (_PREFIXED, _AWS_ID, _WEBHOOK, _BOT):
        for match in pattern.finditer(data):
            before = data[max(match.start() - 8, 0) : match.start()]
            placed = before.isdigit() if pattern is _BOT else not before[-1:].isalnum()
            random = _entropy(match[1]) > 2.5 if pattern is _AWS_ID else _is_key(match[1])
            if placed and random and before[-7:] != b"sha256=" and not is_placeholder(match[0]):
                yield match.start(), "a key or token"


def is_placeholder(value: bytes) -> bool:
    # Only a short value: a long key holds any given word now and then.
    return len(value) < 200 and _PLACEHOLDER.search(value) is not None


def _is_password(value: bytes) -> bool:
    if not 8 <= len(value) <= 64 or not value.isascii() or is_placeholder(value):
        return False
    if _EXPRESSION.search(value) or _IDENTIFIER.fullmatch(value):
        return False
    return _has(rb"\d", value) and _has(rb"[A-Za-z]", value)


def _is_key(value: bytes) -> bool:
    """Whether it looks randomly generated, and not like words."""
    if not _KEY_LIKE.fullmatch(value) or is_placeholder(value) or _EXPRESSION.search(value):
        return False
    if not _has(rb"[A-Za-z]", value) or _entropy(value) < 3:
        return False
    if _has(rb"^[0-9a-fA-F-]+$", value):
        return _has(rb"\d", value) and b"123456" not in value
    if b"123456" in value or b"abcdef" in value.lower():
        return False
    return any(map(_is_random, re.findall(rb"[A-Za-z0-9]{10,}", value)))


def _is_random(run: bytes) -> bool:
    """Random text switches between digits and the two cases far more often than a name does."""
    pieces = re.findall(rb"\d+|[A-Z]?[a-z]+|[A-Z]+", run)
    if run.islower() or run.isupper():
        return len(pieces) >= 4
    return len(pieces) >= 4 and len(run) / len(pieces) < (4 if len(run) >= 24 else 3.4)


def _has(pattern: bytes, value: bytes) -> bool:
    return re.search(pattern, value) is not None


def _entropy(value: bytes) -> float:
    shares = [count / len(value) for count in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares)
