import pytest

from agent_time_machine.store.home import settings
from agent_time_machine.store.platform import mounts
from tests.store.upkeep.stores import MB, noise, prune, saved


@pytest.mark.parametrize(("disk_gb", "quota_mb"), [(8, 2048), (100, 10240), (4000, 20480)])
def test_the_quota_is_a_tenth_of_the_disk_within_limits(tmp_path, monkeypatch, disk_gb, quota_mb):
    monkeypatch.setattr(mounts, "disk_size", lambda _: disk_gb << 30)

    assert settings.load(tmp_path / "config.toml", tmp_path).shared.quota_mb == quota_mb


@pytest.mark.slow
def test_a_large_file_is_refused_before_it_costs_source_history(project):
    project.configure("quota_mb = 4")
    made = [
        project.snapshot({f"{n}.py": noise(n, 20_000), **({f"{n - 1}.py": None} if n else {})})
        for n in range(100)
    ]
    prune(project)

    snapshot = project.snapshot({"video.mp4": noise(0, 2 * MB)})
    prune(project)

    assert [gap["reason"] for gap in project.json("show", snapshot)["gaps"]] == ["quota"]
    assert saved(project, made[0], "0.py") == noise(0, 20_000)
