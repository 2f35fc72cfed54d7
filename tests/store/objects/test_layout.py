from hypothesis import strategies as st

from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason
from agent_time_machine.store.objects import layout
from agent_time_machine.store.objects.database import object_id
from tests.sampling import for_all

NAMES = [b"a", b"100644 a", b"a.b", b".git", b".gitignore", b"GIT~1", b"%tm%", b"a\\b", b"\xff\n"]
oids = st.sampled_from([bytes([byte]) * 20 for byte in (1, 2, 3)])
others = st.sampled_from([layout.NO_TREE * 3, layout.NO_TREE * 2 + bytes([4]) * 20])
entries = st.one_of(
    st.builds(
        Entry, st.just(Kind.FILE), st.sampled_from([0o644, 0o755, 0o600]), oids, st.just(Area.FILES)
    ).map(lambda entry: Entry(*entry[:4])),
    oids.map(lambda oid: Entry(Kind.FILE, 0o644, oid, Area.IGNORED)),
    oids.map(lambda oid: Entry(Kind.LINK, 0, oid)),
    st.builds(lambda oid, rest: layout.folder_entry(oid + rest), oids, others),
    st.just(Entry(Kind.GAP, reason=Reason.TOO_LARGE)),
)
folders = st.dictionaries(st.sampled_from(NAMES), entries, min_size=1)


@for_all(folders, st.data(), examples=400)
def test_a_folder_reads_back_and_patching_it_gives_the_same_as_storing_it_anew(old, data):
    objects = {}

    def add(kind, content):
        objects[oid := object_id(kind, content)] = content
        return oid

    name = data.draw(st.sampled_from(sorted(old)))
    moved = old[name]._replace(oid=old[name].oid and data.draw(oids) + old[name].oid[20:])
    changes = {name: data.draw(st.just(moved) | entries)}
    handle = layout.encode_folder(old, Area.FILES, add)

    assert layout.decode_folder(handle, objects.__getitem__) == old
    patched = layout.patch_folder(handle, old, changes, objects.__getitem__, add)
    assert patched in (None, layout.encode_folder(old | changes, Area.FILES, add))
