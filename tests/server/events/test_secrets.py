"""No credential that passes through a hook reaches the store."""

import zlib

import pytest

from agent_time_machine.store.ledger.queries import RunQuery
from tests.server.events.dialects import Claude

SECRET = "plain-words-that-no-pattern-knows"


def stored(project):
    """All the bytes in the home, with git's objects inflated."""
    with project.pool.use(project.root) as tracker:
        tracker.rest()
    files = [path for path in project.home.path.rglob("*") if path.is_file()]
    loose = [path for path in files if path.parent.parent.name == "objects" and not path.suffix]
    raw = b"".join(path.read_bytes() for path in files)
    return raw + b"".join(zlib.decompress(path.read_bytes()) for path in loose)


def test_a_prompt_a_command_and_its_output_are_redacted(project):
    claude = Claude(project)
    claude.prompt(f"deploy with API_KEY={SECRET} please")
    claude.shell(f"touch a; export TOKEN={SECRET}; echo password: $TOKEN; echo went wrong; false")

    (call,) = claude.calls()
    assert call["prompt"] == "deploy with API_KEY=[redacted] please"
    assert (
        project.ctx.workspace.runs.get(call["call"]).output == "password: [redacted]\nwent wrong\n"
    )
    assert SECRET.encode() not in stored(project)


@pytest.mark.parametrize(
    "command",
    [
        f"echo 'MAIL={SECRET}' >> .env",
        f"cat > .env <<EOF\nMAIL={SECRET}\nEOF",
        f"printf '%s' {SECRET} | tee deploy.key",
        f"sed -i 's/=.*/={SECRET}/' .env",
        f"""bash -c "echo \\"MAIL={SECRET}\\" > .env\"""",
        f"""python3 -c "open('.env', 'w').write('MAIL={SECRET}')\"""",
        "cat .env; false",
        "cat .env && pytest --version",
        "grep -rh MAIL . ; mypy --version",
        f"echo {SECRET} | tee /dev/stderr | ./missing --password-stdin $x > $y",
        "./missing < .env; cat < .env; false",
    ],
)
def test_the_content_of_a_credential_file_is_not_kept_by_way_of_a_command(project, command):
    project.write({".env": f"MAIL={SECRET}\n"})
    claude = Claude(project)

    claude.shell(command)

    assert len(project.ctx.workspace.runs.where(RunQuery(is_open=False))) == 1
    assert SECRET.encode() not in stored(project)


def test_a_file_tools_content_is_not_kept_with_its_call(project):
    Claude(project).write(".env", SECRET)

    assert SECRET.encode() not in stored(project)
