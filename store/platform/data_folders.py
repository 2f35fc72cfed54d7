"""Where a program that follows each system's custom, as Hermes does, keeps its data."""

import sys

# It goes before the program's name, below the user's home.
DATA_FOLDER_PREFIX = "AppData/Local/" if sys.platform == "win32" else "."
