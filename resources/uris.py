"""The addresses of the MCP resources. Each template is a promise between releases."""

from urllib.parse import quote

TIMELINE = "tm://timeline"
PLANS = "tm://plans"
SNAPSHOT = "tm://snapshots/{id}"
SNAPSHOT_DIFF = "tm://snapshots/{id}/diff"
SNAPSHOT_FILE = "tm://snapshots/{id}/files/{+path}"
SESSION_EXPORT = "tm://sessions/{session}/export"


def snapshot(id: str) -> str:
    return SNAPSHOT.format(id=quote(id, safe=""))
