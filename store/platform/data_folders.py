"""Where a program that follows each system's custom keeps its data."""

import sys

# For Hermes, it goes before the program's name, below the user's home.
DATA_FOLDER_PREFIX = "AppData/Local/" if sys.platform == "win32" else "."
# Where platformdirs puts a program's data, below the user's home, unless a variable says otherwise.
USUAL_DATA_FOLDER = ".local/share" if sys.platform == "linux" else None
