import os
import zlib

from agent_time_machine.store.objects.database import BLOB, Database, object_id


def test_a_folder_that_another_process_makes_at_the_same_moment_is_used(tmp_path, monkeypatch):
    Database.create(tmp_path)
    database, oid, mkdir = Database(tmp_path, lambda _: None), object_id(BLOB, b"a"), os.mkdir

    def lose_the_race(*arguments):
        mkdir(*arguments)
        mkdir(*arguments)

    monkeypatch.setattr(os, "mkdir", lose_the_race)
    database.write_loose(oid, zlib.compress(b"blob 1\0a"))

    assert database.find_loose(oid) == (BLOB, b"a")
