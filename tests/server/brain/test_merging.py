import json

import pytest

from agent_time_machine.server.agents import hermes
from agent_time_machine.store.brain.merging import merge_file

MEMORY, SKILL, BOM = "memories/MEMORY.md", "skills/a/SKILL.md", "\ufeff"


def merged(path, *texts):
    found = merge_file(hermes.BRAIN, path.encode(), *(text and text.encode() for text in texts))
    return found and found.decode()


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "result"),
    [
        (MEMORY, "a\n", "a\nmine\n", "a\nyours\n", "a\nyours\nmine\n"),
        (MEMORY, "a", "a\n§\nmine", "a\n§\nyours", "a\n§\nyours\n§\nmine"),
        (MEMORY, "a", "a\n§\nb\n§\nc", "a\n§\nb\n§\nd", "a\n§\nb\n§\nd\n§\nc"),
        (MEMORY, "a\n", "a\nb\nc\n", "a\nb\n", "a\nb\nc\n"),
        (MEMORY, "a\n", "A\n", "a\nb\n", "A\nb\n"),
        (MEMORY, "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        (MEMORY, "a\nb\nc\n", "a\nc\n", "a\nd\nb\nc\n", "a\nd\nc\n"),
        (MEMORY, "a\n", f"{BOM}a\r\nmine", "a\nyours\n", f"{BOM}a\r\nyours\r\nmine"),
        (MEMORY, "a\n", "a\nmine\n", f"{BOM}a\r\nyours", "a\nyours\nmine\n"),
        (MEMORY, None, "mine", "yours", "yours\n§\nmine"),
        (MEMORY, None, "a\n§\nmine", "a\n§\nyours", "a\n§\nyours\n§\nmine"),
        (MEMORY, None, "x\nsame\ny\n", "v\nsame\nw\n", None),
        (MEMORY, "a\n", "mine\n", "yours\n", None),
        (MEMORY, "a\nb\n", "a\n", "a\nB\n", None),
        (
            SKILL,
            "a\n",
            "a\n```sh\nx\n```\n",
            "a\n```sh\ny\n```\n",
            "a\n```sh\ny\n```\n```sh\nx\n```\n",
        ),
        (SKILL, "---\na: 1\n---\n", "---\na: 1\nv: 1\n---\n", "---\na: 1\nv: 2\n---\n", None),
        ("SOUL.md", None, "Default.\n", "Ours.\n", None),
        ("scripts/a.sh", "a\n", "a\nmine\n", "a\nyours\n", None),
        ("scripts/a.sh", "a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("scripts/a.py", "if a:\n b\n #\n c\n", "if a:\n #\n c\n", "if a:\n b\n #\n", None),
        ("skills/a/a.png", "\0a\nb\nc", "\0A\nb\nc", "\0a\nb\nC", None),
        ("cron/jobs.json", '{"a": 1}', '{"a": 2}', '{"a": 3}', None),
        ("cron/jobs.json", '{"a": 1}', '{"a": 2', '{"a": 1, "b": 2}', None),
    ],
)
def test_two_versions_merge_or_conflict(path, base, ours, theirs, result):
    assert merged(path, base, ours, theirs) == result


def test_jobs_merge_by_id_whatever_has_run():
    def jobs(ran, *ids):
        return {"jobs": [{"id": one, "last_run_at": ran} for one in ids], "updated_at": ran}

    sides = jobs(0, "a", "old"), jobs(1, "a", "old", "mine"), jobs(2, "a", "yours")

    result = json.loads(merged("cron/jobs.json", *map(json.dumps, sides)))

    assert [(job["id"], job["last_run_at"]) for job in result["jobs"]] == [
        *(("a", 1), ("yours", 2), ("mine", 1))
    ]
