"""The timeline interface. `src/` is its source, and `./dev ui` makes `built/` from that."""

from pathlib import Path

_BUILT = Path(__file__).with_name("built")


def page() -> str:
    """One self-contained document: what `tm ui` serves, and the MCP App."""
    return (_BUILT / "timeline.html").read_text(encoding="utf-8")


def hermes_files() -> dict[str, Path]:
    """What `tm setup hermes` copies, by its place in the plugin's folder."""
    return {
        "desktop/plugin.js": _BUILT / "hermes-desktop.js",
        "desktop/licenses.txt": _BUILT / "licenses.txt",
        "dashboard/dist/index.js": _BUILT / "hermes-dashboard.js",
    }
