"""Something else in place of one piece of our code, in every process of a `Product`.

Python imports `sitecustomize` as it starts, and the recorder inherits PYTHONPATH.
"""

from io import BytesIO
from types import SimpleNamespace

from agent_time_machine.store.objects import database, refs


def reading_objects():
    class PackReader:
        def __init__(self, stem):
            from dulwich.object_format import SHA1
            from dulwich.pack import Pack

            self._pack = Pack(stem, object_format=SHA1, delta_base_cache_limit=4 << 20)
            self.close = self._pack.close

        def get(self, oid):
            try:
                return self._pack.get_raw(oid)
            except KeyError:
                return None

    def from_loose(oid, compressed):
        from dulwich.objects import ShaFile

        found = compressed and ShaFile.from_file(BytesIO(compressed))
        sound = found and found.sha().digest() == oid
        return (found.type_num, found.as_raw_string()) if sound else None

    database.PackReader, database._from_loose = PackReader, from_loose


def reading_packed_refs():
    from dulwich.refs import read_packed_refs

    refs._PACKED = SimpleNamespace(findall=lambda data: read_packed_refs(BytesIO(data)))


def reading_the_index():
    from dulwich.index import read_index

    from agent_time_machine.store.git import index_format
    from agent_time_machine.store.git.index import Staged

    def decode(data, *_):
        entries = read_index(BytesIO(data))
        records = [Staged(e.name, e.stage().value, e.mode, e.sha).record() for e in entries]
        return index_format.Index(2, records, {})

    index_format.decode = decode


def portable_watcher():
    """As on macOS and Windows."""
    from agent_time_machine.store.platform import watching

    watching.exact_watcher = lambda root: None


def nothing():
    """Our side starts the same way, so that it pays for this module too."""
