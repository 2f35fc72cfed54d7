import pytest
from markdown_it import MarkdownIt

from agent_time_machine.resources import markdown
from agent_time_machine.resources.escaping import printable
from tests.resources.results import call, change, outside, run

AWKWARD = [
    "<img src=x>",
    "![a](b) [c](d) **e** _f_",
    "`",
    "`` a ` b ``",
    " padded ",
    "```\n# heading\n```\n<b>",
    "a\r# heading",
    "a\u2028b \x1b[31m \u202e",
    "ends with \\",
]


def parsed(document):
    for token in MarkdownIt().parse(document):
        yield token
        yield from token.children or ()


def document_with(text):
    edit = call(text, text, agent=text, session=text, command=text, labels=[text])
    snapshots = [outside("a", divider=text), outside(cause="restore", title=text), edit]
    return markdown.history(text, snapshots, [run(text, text, 1, edit)], text)


def test_a_history_reads_oldest_first():
    edit = call("add tax", change("tax.py", lines_added=3, lines_removed=1), id="k7qmx2ab")
    mine = outside(change("notes.md", "added"), id="r4tnw9cd")

    assert markdown.history("/shop", [mine, edit], [run("add tax", "pytest", 1, edit)]) == (
        "# History of `/shop`\n\n"
        "2 snapshots and 1 call that changed nothing, oldest first.\n\n"
        "## `claude`, 2026-03-01 12:00:00 +0000\n\n"
        "Session `one`\n\n"
        "```text\nadd tax\n```\n\n"
        "- **k7qmx2ab** `Edit`\n"
        "  - modified `tax.py` +3 -1\n"
        "- `pytest`, failed with status 1, changed nothing\n\n"
        "## Outside change, 2026-03-01 12:00:00 +0000\n\n"
        "- **r4tnw9cd**\n"
        "  - added `notes.md`\n"
    )


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_never_changes_the_documents_structure(text):
    document = document_with(text)

    assert [each.type for each in parsed(document)] == [
        each.type for each in parsed(document_with("plain"))
    ]
    assert not set(document) & set("\x1b\r\u202e")


@pytest.mark.parametrize("text", AWKWARD)
def test_inline_code_reads_back_as_it_was_written(text):
    found = [each.content for each in parsed(markdown.code(text)) if each.type == "code_inline"]

    assert found == [printable(text)]
