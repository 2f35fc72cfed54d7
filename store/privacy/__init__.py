"""The one rule for what may be shown to a model, exported or sent to a remote.

rule           `Privacy`, which every way out asks
today          what today's ignore rules and settings say of a path, even one that is gone
earlier        what was ignored when it was saved
older_stores   the credentials of a timeline that began before they were fingerprinted
calls          commands that spell out private content, and output that shows it
recorded_commands   a command on the timeline, read again
scrubbing      erasing such output from the ledger
"""
