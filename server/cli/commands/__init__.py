"""One module for each command. NAME.py exposes `command`, and is imported only when needed.

    @tm_command("snapshot", examples=['tm snapshot -m "tests pass"'])
    @click.option("-m", "--label")
    def command(tm: Invocation, label: str | None) -> None:
        '''Record the workspace now.'''
        taken = recording.snapshot(tm.ctx, label, by_person=True)
        tm.report(taken, [f"Recorded {taken['id']}."])

What a command has to work with:

    invocation   `tm_command`, `tm_group`, and the `Invocation` that they supply
    approval     `plan_options` and `carry_out` for plans; `consent_options` and `confirm` for
                 other work that needs a yes
    terminal     `say`, `warn`, `table` and colours. Pass users' text through `printable` first
    progress     `progress_bar`
    completing   `shell_complete=` callbacks
    failures     exit statuses. To fail, raise a TimeMachineError or a click.UsageError

`tm --help` imports every module here, so import anything slow inside the function.
"""
