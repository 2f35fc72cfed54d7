import json

import pytest

from tests.server.mcp.clients import YES, paths, text

# Four clients were seen to hand a result of this size to the model whole.
WHOLE = 30_000


def size(reply):
    return len(text(reply)) + len(json.dumps(reply.structured_content))


def pages(agent, tool, **arguments):
    cursor = None
    while True:
        reply = agent.reply(tool, cursor=cursor, **arguments)
        assert not reply.is_error and size(reply) <= WHOLE
        yield reply.structured_content
        if (cursor := reply.structured_content["next_cursor"]) is None:
            return
        assert f'cursor="{cursor}"' in text(reply)


def ids(results):
    return [snapshot["id"] for result in results for snapshot in result["snapshots"]]


def test_pages_of_the_timeline_skip_and_repeat_nothing_while_it_grows(project, agent):
    taken = [project.snapshot({"a": str(number)}) for number in range(5)]
    seen = []

    for page in pages(agent, "list_snapshots", limit=2):
        seen.append(page)
        project.snapshot({"b": str(len(seen))})

    assert (len(seen), ids(seen)) == (3, taken[::-1])


@pytest.mark.slow
def test_a_timeline_of_bulky_snapshots_comes_in_pages_that_fit(project, agent):
    taken = [project.snapshot({"a": ""})]
    project.prompt("長い指示 " * 2_000)
    for number in range(12):
        with project.call("echo " + "é" * 5_000) as call:
            project.write({f"{'deep/' * 30}{name}": str(number) for name in range(12)})
        taken.append(call.id)

    seen = list(pages(agent, "list_snapshots", limit=10**30))

    assert len(seen) > 1 and ids(seen) == taken[::-1]


def test_the_pages_of_a_long_diff_add_up_to_the_whole_patch(project, agent):
    old = project.snapshot({"a": ""})
    project.write({f"src/{number}.py": "x = 1\n" for number in range(150)})
    project.write({"long.txt": "".join(f'"строка" {number}\n' for number in range(1_500))})
    project.write({"wide.txt": "w" * 40_000 + "\n"})

    seen = list(pages(agent, "diff", snapshot_id=old))

    assert "".join(page["patch"] for page in seen) == project.tm("diff", old).stdout
    listed = {path for page in seen for path in paths(page["files"])}
    assert len(listed) == seen[0]["file_count"] >= 152


def test_a_huge_plan_is_cut_in_the_reply_and_applied_whole(project, connect):
    agent = connect(answer=YES)
    files = {f"fixtures/{'long-name-' * 10}{number}": "" for number in range(300)}
    whole = project.snapshot(files)
    project.write({"fixtures": None})

    reply = agent.reply("restore", snapshot_id=whole, dry_run=False)

    plan = reply.structured_content
    assert size(reply) <= WHOLE and len(agent.questions[0].message) < 3_000
    assert len(plan["writes"]) < 300 <= plan["write_count"]
    assert "cut to fit" in plan["warnings"][0]
    assert project.files() == files


def test_only_a_trusted_client_can_ask_for_bigger_pages(project, connect):
    old = project.snapshot({"a": ""})
    project.write({"a": "line\n" * 10_000})
    arguments = {"snapshot_id": old, "_meta": {"tm/max_chars": 1_000_000}}

    assert connect().call("diff", **arguments)["next_cursor"] is not None
    assert connect(client_approves=True).call("diff", **arguments)["next_cursor"] is None
