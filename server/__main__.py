"""`tm`, which is also `python -m agent_time_machine.server`."""

import sys

from agent_time_machine.server.runtime import collector


def main() -> None:
    collector.collect_rarely()
    if sys.argv[1:2] == ["hook"] and sys.argv[3:] == ["--plugin"]:
        from agent_time_machine.server.runtime import forwarding, hook_facts

        if sys.argv[2] in hook_facts.AGENTS:
            forwarding.forward(sys.argv[2], plugin=True)
            collector.skip_at_exit()
            return
    from agent_time_machine.server.cli import main as cli

    try:
        cli.main()
    finally:
        collector.skip_at_exit()


if __name__ == "__main__":
    main()
