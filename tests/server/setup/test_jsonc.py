import json

import pytest
from hypothesis import strategies as st

from agent_time_machine.server.setup.jsonc import Document
from tests.sampling import for_all

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*é{,', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/"), inner, max_size=3),
    max_leaves=8,
)


@for_all(
    st.dictionaries(st.text("ab"), VALUES),
    VALUES,
    st.sampled_from([None, 2, 4, "\t"]),
    examples=150,
)
def test_an_addition_reads_as_json_would_and_its_removal_leaves_no_trace(data, value, indent):
    text = json.dumps(data, indent=indent)
    document = Document(text)

    document.put(["new", "list", 0], [value])
    assert json.loads(document.text) == data | {"new": {"list": [[value]]}}

    document.remove("new")
    assert document.text == text


def test_an_addition_follows_the_style_around_it():
    document = Document('{\r\n\t"a": 1, // one\r\n\t/* } */\r\n}')

    document.put(["b"], {"c": "//"})

    added = '\t"b": {\r\n\t\t"c": "//"\r\n\t},\r\n'
    assert document.text == f'{{\r\n\t"a": 1, // one\r\n\t/* }} */\r\n{added}}}'


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('{"x": 0, "a": 1}', {"a": 1}),
        ('{ // first\n "x": 0, "a": 1}', {"a": 1}),
        ('{"a": 1, // one\n "x": 0}', {"a": 1}),
        ('{"a": 1\n, "x": 0\n, "b": 2}', {"a": 1, "b": 2}),
        ('{ // only\n "x": 0 }', {}),
    ],
)
def test_a_removal_from_anywhere_leaves_the_rest_readable(text, left):
    document = Document(text)

    document.remove("x")

    assert Document(document.text).get() == left
    assert document.text.count("//") == text.count("//")


@pytest.mark.parametrize(
    "text", ["[]", '{"a" 1}', '{"a": 1 "b": 2}', '{"a": ', "{} {}", "{/* ", "{,}", "[" * 9999]
)
def test_what_is_not_an_object_of_json_is_refused(text):
    with pytest.raises(ValueError, match=r"JSON|nested"):
        Document(text)
