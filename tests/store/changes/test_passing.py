"""The person saves between the calls of a turn, right beside what those changed."""

from agent_time_machine.store.changes import summing
from tests.store.changes.story import Story

BRANCHES = "".join(f"if flag_{n}:\n    run_{n}()\n" for n in range(40))


def test_saves_beside_the_calls_do_not_carry_the_whole_turn_each_time(monkeypatch):
    carried = []
    real = summing._across
    monkeypatch.setattr(summing, "_across", lambda *given: carried.append(1) or real(*given))
    story, turn, wanted = Story({"a.py": BRANCHES}), [], BRANCHES
    for n in range(40):
        turn.append(story.edit("a.py", f"run_{n}()", f"run_{n}(fast=True)"))
        story.edit("a.py", f"if flag_{n}:", f"if flag_{n}:  # mine")
        wanted = wanted.replace(f"if flag_{n}:", f"if flag_{n}:  # mine")

    assert story.without(*turn) == {"a.py": wanted}
    assert not carried


def test_a_save_beside_a_call_is_in_the_way_if_the_file_would_not_parse():
    story = Story({"a.py": BRANCHES})
    turn = [story.edit("a.py", "    run_20()\n", "    run_20()\n    check(result)\n")]
    save = story.edit("a.py", "    run_20()\n", "")
    turn.append(story.edit("a.py", "run_35()", "run_35(fast=True)"))

    assert [(kind, cause) for kind, _, _, cause in story.conflicts(*turn)] == [("syntax", save)]


def test_a_line_comes_back_in_the_block_that_a_save_moved():
    tax = "def tax(net):\n    rate = lookup_rate(net)\n    audit(rate)\n    return net * rate\n"
    story = Story({"a.py": f"import rates\n{tax}{BRANCHES}"})
    turn = [story.edit("a.py", "    audit(rate)\n", "")]
    story.step({"a.py": f"import rates\n{BRANCHES}{tax}".replace("    audit(rate)\n", "")})
    turn.append(story.edit("a.py", "run_20()", "run_20(fast=True)"))

    assert story.without(*turn) == {"a.py": f"import rates\n{BRANCHES}{tax}"}
