"""Putting the hooks and the MCP server into agents' own settings, and taking them out again.

agents/      one module for each agent: which of its files get what
scope         where an installation goes, and the commands that it installs
pieces       our part of one file, as a way to add it and a way to remove it
jsonc, toml, yaml_lists    edits that leave the rest of a file as it was
traces       what a removal must mend to give back the very bytes
installing   the plan of an installation or a removal, and carrying it out
manifest     what is installed where
"""
