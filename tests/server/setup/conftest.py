from tests.server.cli.conftest import terminal, tm  # noqa: F401
