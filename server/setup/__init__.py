"""Putting the hooks and the MCP server into agents' own settings, and taking them out again.

edits        each entry of an agent's `Setup` as a way to add it to a file and to remove it
jsonc, toml, yaml_lists    change one value and leave the rest of a file as it was
formatting   what a removal must patch to give back the original bytes
installing   the plan of an installation or a removal, and carrying it out
manifest     what is installed where
"""
