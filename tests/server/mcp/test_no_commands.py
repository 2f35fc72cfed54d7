import os


def test_the_server_runs_no_command(project, agent, tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    for name in ("git", "pytest", "python", "python3", "sh"):
        (programs / name).write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    test = f"open({str(tmp_path / 'ran')!r}, 'w')\nfrom tax import rate\nassert rate == 1\n"
    project.snapshot({"test_tax.py": test, "tax.py": "rate = 1\n"})
    broken = project.edit({"tax.py": "rate = 2\n"})
    output = 'File "test_tax.py", line 3, in <module>\nAssertionError'
    with project.call("pytest test_tax.py", exit_status=1, output=output):
        pass

    result = agent.call("recover")

    assert result["suspects"][0]["id"] == broken
    assert result["suggested_verify_command"] and not (tmp_path / "ran").exists()
