"""Whether a program's settings hold a credential, going by their text alone."""

from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.redaction.redacting import redact

# A user's name before "@" in a web address is most often a token.
_SECRET = lazy_pattern(
    rb"(?i)https?://[^/\s@]{1,500}@|://[^/\s@:]{0,500}:[^/\s@]{1,500}@"
    rb"|(?:extraheader|authorization|pass(?:word)?|token|secret|api[-_]?key|cookie)"
    rb"""["']?[ \t]*[=:][ \t]*["']?[^\s"']"""
)
_PATCHED_FILE = lazy_pattern(rb'(?m)^(?:--- "?a|\+\+\+ "?b)(/[^\t\r\n"]+)')
# Redaction reads text slowly, and settings are seldom longer.
_LONGEST_READ = 200_000


def holds_secret(data: bytes) -> bool:
    """It leans towards yes, since all that follows is that the file is sealed."""
    if _SECRET.search(data) or len(data) > _LONGEST_READ:
        return True
    text = data.decode(errors="replace")
    return redact(text) != text


def patches_credential(data: bytes) -> bool:
    """For the patches that `git am` or a rebase keeps while it is stopped."""
    return any(map(is_credential, _PATCHED_FILE.findall(data)))
