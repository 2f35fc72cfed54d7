"""What a Python project's installed packages say of themselves. They are read, never imported."""

import contextlib
import re
from importlib import metadata
from pathlib import Path

from agent_time_machine.store.dependencies.listings import Listing, canonical, requirement
from agent_time_machine.store.dependencies.reinstalling import environment_of

# For a project whose environment is elsewhere: packages whose names hide their modules.
_MODULES = {
    "pillow": "pil",
    "beautifulsoup4": "bs4",
    "scikit-learn": "sklearn",
    "scikit-image": "skimage",
    "opencv-python": "cv2",
    "attrs": "attr",
    "djangorestframework": "rest-framework",
    "protobuf": "google",
}


def likely_modules(package: str) -> set[str]:
    """`python-dateutil` is imported as `dateutil`, and `PyYAML` as `yaml`."""
    bare = re.sub(r"^(?:python-|py)|-(?:python|py|binary)$", "", package)
    return {package, bare, _MODULES.get(package, package)}


def installed_in(folder: Path) -> tuple[Listing, dict[str, set[str]]]:
    """The packages in the nearest virtual environment, and the modules of each."""
    listing, modules = Listing(), dict[str, set[str]]()
    if (environment := environment_of(folder)) is None:
        return listing, modules
    places = [*environment.glob("lib/*/site-packages"), environment / "Lib" / "site-packages"]
    for package in metadata.distributions(path=[*map(str, places)]):
        with contextlib.suppress(OSError, ValueError, KeyError):
            # The project itself needs every package, and so would tie each to every failure.
            if '"dir_info"' in (package.read_text("direct_url.json") or ""):
                continue
            about = package.metadata
            always = (one for one in about.get_all("Requires-Dist", []) if "extra ==" not in one)
            needs = (found[0] for found in map(requirement, always) if found)
            if name := about["Name"]:
                listing.add(name, about["Version"], needs)
                tops = re.findall(r"(?m)^(\w++)(?:/|\.py,)", package.read_text("RECORD") or "")
                modules[canonical(name)] = {*map(canonical, tops)}
    return listing, modules
