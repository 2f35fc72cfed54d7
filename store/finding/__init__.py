"""The way from a failure to the edit behind it: recover and bisect."""
