"""What a plan may do with sealed credentials: nothing, unless a person asked for it."""

from collections.abc import Callable

from agent_time_machine.store.home import vault
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, is_folder, is_sealed
from agent_time_machine.store.model.errors import WrongKey
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.plans.partial import limited
from agent_time_machine.store.workspace import Workspace


def withheld(plan: Plan) -> Plan:
    """The plan without its credentials, which become gaps, and without what depends on them."""
    sealed = {
        step.path: entry
        for step in plan.steps
        for entry in (step.expected, step.wanted)
        if entry is not None and is_sealed(entry)
    }
    if not sealed:
        return plan
    above = {parent for path in sealed for parent in paths.parents(path)}
    stranded = {emptied for emptied, filled in plan.moves if filled in sealed}
    steps = tuple(
        step
        for step in plan.steps
        if not paths.within(step.path, sealed)
        and step.path not in stranded
        and (step.path not in above or is_folder(step.wanted))
    )
    gaps = tuple(sorted((dict(plan.gaps) | sealed).items()))
    advice = Warn.CREDENTIALS_WITHHELD()
    # The call still stands, so that the person's own undo comes upon it.
    return limited(plan, steps)._replace(gaps=gaps, warnings=(*plan.warnings, advice))


class Opener:
    """Reads the content of entries. The vault's key is fetched only if one of them is sealed."""

    def __init__(self, workspace: Workspace, read: Callable[[bytes], bytes]) -> None:
        self._workspace = workspace
        self._read = read
        self._key: Key | None = None

    def __call__(self, entry: Entry) -> bytes:
        data = self._read(entry.oid)
        if not is_sealed(entry):
            return data
        self._key = self._key or vault.load_key(self._workspace.home)
        try:
            return self._key.unseal(data, "a credential in this plan")
        except WrongKey as error:
            raise WrongKey(
                f"{error.message} Nothing was written.",
                hint="It was sealed to another key. Add that key's line to the file.",
            ) from None
