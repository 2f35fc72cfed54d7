"""Passwords that a sentence gives away: "the password for admin is hunter".

Any word can be a password, so the word after "is" counts as one unless it is plainly a part of
the sentence, as in "the password is wrong" or "the password is hashed with bcrypt".
Several words in a row that are no part of a sentence are one password: "correct horse battery".
"""

import functools
import itertools
import re
from collections.abc import Iterator

from agent_time_machine.store.model.patterns import lazy_pattern

_ORDINARY = """
    a an the this that these those it its it's my your our their his her some any no not never
    none nothing null nil undefined true false one two all both each either same different other
    in on at to of for from by with without within into inside under over as like than about via
    and or but if when where what which whatever how why who so too very more less only also now
    is are was be been being has have had does did will can must should there here above below
    already always still just often sometimes again then yet up out off set unset reset kept sent
    wrong incorrect invalid valid correct right ok okay fine good bad weak strong short long
    shorter longer empty blank missing required optional mandatory needed necessary present absent
    expired changed stored saved hashed salted encrypted encoded hidden shown visible masked
    redacted leaked exposed logged printed displayed checked verified validated accepted rejected
    refused denied ignored used unused reused given provided supplied specified entered typed
    passed read written taken known unknown forgotten lost stolen broken compromised generated
    created updated removed deleted rotated configured defined hardcoded hard-coded disabled
    enabled locked protected requested returned included available unavailable secure insecure
    safe unsafe plain plaintext cleartext clear random unique common simple complex easy hard
    old new stale outdated temporary sensitive case-sensitive confidential private public equal
    identical similar successful unsuccessful important enough part something anything going
    working failing getting coming showing fails failed works page form flow command step first
    mismatched malformed method token error please because before after least most using
"""
_PHRASE = r"""
    (?<![a-z])(?:pass[ ]?(?:word|phrase|code)|passwd|pwd?(?=[ ]is:|[ ]for)|(?<=my[ ])pwd?)
    (?:[ ]+(?:for|of|to|on|in|at|I|we|you)(?:[ ]+[^\s,;]{0,80}[^\s,;.]){1,5}?)??
    (?:[ ]+(?:is|was|will[ ]be|should[ ]be)(?![\w-])|['’]s\b)
    (?:[ ]+(?:now|still|just|also|actually|currently|simply|always|set[ ]to|changed[ ]to)\b){0,3}+
    (?:(?P<colon>[ ]?[:=]|[ ][-–—](?=[ ]))\s{0,16}|\s{1,16})
    (?:```\w{0,12}\r?\n\s{0,16})?
    (?:
        \\?(?P<quote>["'`])(?P<quoted>[^\n]{1,200}?)\\?(?P=quote)(?!\w)
      | [“‘](?P<curly>[^\n”’]{1,200})[”’]
      | (?P<bare>\S{1,500}+)(?=(?P<rest>(?:[ ][a-z]\w{0,29}\b){0,24}))
    )
"""
_PLACEHOLDER = lazy_pattern(r"\$\{?\w+\}?|<[\w -]+>|\{\w*\}|\[redacted\].*|\W+|\d\d?")
_JOINING = ("and", "for", "so", "but", "if", "please", "now", "then", "use")
_BEFORE_NOUN = ("a", "an", "the", "in", "on", "at", "from", "not", "my", "your", "our")
# As in "base64-encoded" and "auto-generated".
_COMPOUND = lazy_pattern(r"[A-Za-z]+-?\d{0,3}-([a-z]+ed)")


def is_ordinary_word(word: str) -> bool:
    return word.lower() in _ordinary_words()


def phrase_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each such password starts and ends."""
    done = 0
    for start, end in _spans(text):
        if end > done:  # A password of several words may run into the next such sentence.
            yield max(start, done), end
            done = end


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for match in _phrase().finditer(text):
        if match["bare"] is None:
            group = "quoted" if match["quoted"] else "curly"
            if not _PLACEHOLDER.fullmatch(match[group]):
                yield match.span(group)
            continue
        start, word, rest = match.start("bare"), match["bare"], match["rest"].split()
        value = word.rstrip(".,;:)\\\"'`")
        goes_on = bool(rest) and value == word
        if not value or _PLACEHOLDER.fullmatch(value):
            continue
        if (compound := _COMPOUND.fullmatch(value)) and is_ordinary_word(compound[1]):
            continue
        is_verb = goes_on and rest[0] not in _JOINING and re.fullmatch("[a-z]+(ed|ing|ly)", value)
        is_password = not is_ordinary_word(value.strip("!?*(")) and (match["colon"] or not is_verb)
        # "zebra crossing" is a password of two words, but "a bcrypt hash" is none of three.
        needed = 1 if is_password else 3 if value.lower() in _BEFORE_NOUN else 2
        several = len(rest) >= needed and not any(map(is_ordinary_word, rest[:needed]))
        if goes_on and several and value.isalpha() and rest[0] not in _JOINING:
            words = itertools.takewhile(lambda one: one not in _JOINING, rest)
            yield start, start + len(" ".join([value, *words]))
        elif is_password:
            yield start, start + len(value)


@functools.cache
def _ordinary_words() -> frozenset[str]:
    return frozenset(_ORDINARY.split())


@functools.cache
def _phrase() -> re.Pattern[str]:
    return re.compile(_PHRASE, re.VERBOSE | re.IGNORECASE)
