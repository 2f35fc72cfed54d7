"""`tm`, which is also `python -m agent_time_machine.server`."""

from agent_time_machine.server.runtime import collector


def main() -> None:
    collector.collect_rarely()
    from agent_time_machine.server.cli import main as cli

    try:
        cli.main()
    finally:
        collector.skip_at_exit()


if __name__ == "__main__":
    main()
