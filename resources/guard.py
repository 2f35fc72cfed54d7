"""What the guard says about a call that could not be taken back."""

from collections.abc import Sequence

from agent_time_machine.resources.escaping import printable, valid_text

OPENING = "tm could not undo this"
# For the model, beside a question that may reach nobody.
IF_NOT_ALLOWED = (
    "tm: this call needs the user's permission, since it cannot be undone. Ask the user if it "
    "does not run, and do not get the same effect another way."
)
FORCES = "it force-pushes, which overwrites commits on the remote"
DELETES = "it deletes a branch or repository on the remote"
HOME = "it deletes or moves the home folder, or files all over it"
STORE = "it changes or deletes tm's own history or settings"
KEY = "it destroys the key to the credentials that tm has saved"
IN_NO_WORKSPACE = "in no workspace"
NO_TIME = "the hook had no time to save it"
PAUSED = "recording is paused"
_MOST_NAMED = 5


def destroys(unsaved: Sequence[tuple[str, str]]) -> str:
    """Each is a path, and why it is not saved."""
    names = [f"{path[-200:]} ({why})" for path, why in unsaved[:_MOST_NAMED]]
    more = f", and {len(unsaved) - len(names):,} more" * (len(unsaved) > len(names))
    return f"it deletes or overwrites what is not saved: {', '.join(names)}{more}"


def question(reasons: Sequence[str]) -> str:
    return printable(valid_text(f"{OPENING}: {'; '.join(reasons)}."))


def refusal(reasons: Sequence[str]) -> str:
    return (
        f"{question(reasons)} The user has asked to decide on such calls, so it was not run. "
        "Ask the user, who can run it themselves. Do not get the same effect another way."
    )
