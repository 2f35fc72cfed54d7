"""Whatever reads history takes a tree of chunks for one file."""

import pytest

from agent_time_machine.server.actions.history import showing
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.text.windows import text_windows
from tests.project import Project
from tests.store.remote.planted import keys
from tests.store.upkeep.stores import MB, assert_sound, flip_byte, noise, saved, settle, used

VIDEO = noise(1, 900_000)
TEXT = "".join(f"row {number}\n" for number in range(60_000))


def test_show_prints_it_and_the_rest_say_what_they_cannot_do(project):
    first = project.snapshot({"rows.csv": TEXT, "a": "1\n"})
    second = project.snapshot({"rows.csv": TEXT + "needle\n", "a": "needle\n"})

    assert project.tm("show", first, "rows.csv").stdout == TEXT
    patch = project.tm("diff", first, second).stdout
    assert "Binary files a/rows.csv and b/rows.csv differ" in patch and "+needle" in patch
    assert "rows.csv" not in project.tm("search", "needle").stdout
    assert "lines are not followed" in project.tm("blame", "rows.csv", status=None).stderr


def test_a_reader_that_must_hold_it_whole_is_refused_past_a_limit(project, monkeypatch):
    monkeypatch.setattr(showing, "_LARGEST_HELD", 500_000)
    snapshot = project.snapshot({"video.mp4": VIDEO})

    with pytest.raises(BadInput, match="is over"):
        saved(project, snapshot, "video.mp4")


def test_a_secret_from_a_credential_keeps_it_from_a_model(project):
    secret = "q8Zr2LmX9vB4nT7kW1yC5dF3"
    snapshot = project.snapshot({".env": f"API_KEY={secret}\n", "dump.sql": f"{TEXT}{secret}\n"})

    with pytest.raises(BadInput, match="not served"):
        saved(project, snapshot, "dump.sql")


@pytest.mark.slow
def test_it_is_pushed_and_pulled_but_an_archive_stays_home(project, tmp_path):
    remote = str(tmp_path / "remote.git")
    project.snapshot({"rows.csv": TEXT, "all.zip": b"PK\3\4" + VIDEO})
    assert "all.zip is an archive" in " ".join(project.json("push", remote)["warnings"])
    project.snapshot({"rows.csv": TEXT + "more\n"})
    project.tm("push", remote)

    with Project(tmp_path / "laptop", home=tmp_path / "laptop-tm") as laptop:
        home = "--home", str(laptop.home.path)
        (pulled,) = laptop.json(*home, "pull", remote)["timelines"]
        laptop.tm(*home, "restore", pulled["latest"], "--yes", status=None)
        assert laptop.files() == {"rows.csv": TEXT + "more\n"}


@pytest.mark.slow
def test_a_secret_in_it_stops_a_push(project, tmp_path):
    project.snapshot({"dump.sql": f"{TEXT}{next(iter(keys().values()))[0]}\n{TEXT}"})

    refused = project.tm("push", str(tmp_path / "remote.git"), status=None)

    assert refused.returncode and "dump.sql:60001" in refused.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.slow
def test_a_search_finds_what_lies_across_two_windows(encoding):
    data = ("x\n" * (2 * MB - 1) + "needle\n" + "y\n" * 100).encode(encoding)
    pieces = (data[at : at + MB + 1] for at in range(0, len(data), MB + 1))

    found = {
        n + w.count(b"\n", 0, w.find(b"needle")) for n, w in text_windows(pieces) if b"needle" in w
    }

    assert found == {2 * MB - 1}


@pytest.mark.parametrize("cut", [0, 3, 20])
def test_a_search_finds_text_in_the_midst_of_video(cut):
    text = b"a needle in the haystack"
    pieces = [VIDEO + text[:cut], text[cut:] + VIDEO] if cut else [VIDEO + text + VIDEO]

    assert any(text in window for _, window in text_windows(iter(pieces)))


@pytest.mark.slow
def test_forgetting_it_frees_its_chunks(project):
    project.snapshot({"video.mp4": noise(0, 2 * MB), "a": "1"})
    project.snapshot({"video.mp4": None})

    project.tm("forget", "video.mp4", "--yes")

    assert used(project) < MB
    assert_sound(project)


@pytest.mark.parametrize("still_there", [True, False])
@pytest.mark.slow
def test_a_damaged_chunk_is_found_and_mended_or_made_a_gap(project, still_there):
    first = project.snapshot({"video.mp4": VIDEO, "a": "1"})
    project.snapshot({"a": "2"} if still_there else {"video.mp4": None})
    settle(project)
    packs = project.ctx.workspace.objects.pack_folder.glob("*.pack")
    flip_byte(max(packs, key=lambda pack: pack.stat().st_size), 500_000)

    if not still_there:
        assert project.tm("restore", first, "--yes", status=None).returncode
        assert project.files() == {"a": "1"}
    assert not project.json("doctor", status=None)["ok"]
    project.tm("doctor", "--repair", status=None)

    assert_sound(project)
    assert saved(project, first, "a") == b"1"
    if still_there:
        assert saved(project, first, "video.mp4") == VIDEO
    else:
        with pytest.raises(BadInput, match="damaged"):
            saved(project, first, "video.mp4")
