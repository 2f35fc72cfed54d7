"""One module for each command. NAME.py exposes `command`, and is imported only when needed.

    @tm_command("snapshot", examples=['tm snapshot -m "tests pass"'])
    @click.option("-m", "--label")
    def command(tm: Invocation, label: str | None) -> None:
        '''Record the workspace now.'''
        taken = recording.snapshot(tm.ctx, label, by_person=True)
        tm.report(taken, [f"Recorded {taken['id']}."])

What a command has to work with:

    invocation   `tm_command`, `tm_group`, and the `Invocation` that they supply
    options      those that several commands have
    approval     `carry_out` for plans, with `plan_options`; `confirm` for other work that needs a
                 yes, with `consent_options`
    terminal     `say`, `warning`, `table` and colours. Pass users' text through `printable` first
    progress     `progress_bar`
    completing   `shell_complete=` callbacks
    failures     exit statuses. To fail, raise a TimeMachineError or a click.UsageError

`tm --help` imports every module here, so import anything slow inside the function.
"""
