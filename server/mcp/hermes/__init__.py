"""The server's side of the Hermes plugin, which only forwards what Hermes gives it.

Its requests are named `tm/hermes/KIND`, and are taken only over stdio under `--approve client`.

conversations  which folder each conversation works in
hooks          a hook, as an event for the recorder
requests       a model's tool call and `/tm`, as MCP requests
routes         the same for the dashboard's routes
"""
