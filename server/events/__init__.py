"""From an agent's hook to the timeline, and back with whatever the agent should be told.

protocol     what the installed hook, or a plugin, writes to the recorder's socket
answering    one request in, one reply out, whatever goes wrong
chatting     a `/tm` line, answered in place of the model
routing      the workspaces that a call's paths belong to
recording    an event as calls on those workspaces
notices      what the reply tells the person and the model
hook_status  when each agent's hook last fired and failed
"""
