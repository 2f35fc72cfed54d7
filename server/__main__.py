"""`python -m agent_time_machine.server` is `tm`."""

from agent_time_machine.server.cli.main import main

if __name__ == "__main__":
    main()
