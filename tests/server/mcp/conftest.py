from contextlib import ExitStack

import pytest


@pytest.fixture(params=["legacy", "auto"], ids=["handshake", "stateless"])
def mode(request):
    """Each generation of the protocol."""
    return request.param


@pytest.fixture
def connect(project):
    """Connects an agent to a server for the project. See `clients.in_memory` for the options."""
    from tests.server.mcp.clients import in_memory

    with ExitStack() as stack:
        yield lambda root=project.root, **options: stack.enter_context(in_memory(root, **options))


@pytest.fixture
def agent(connect):
    """One that cannot ask its user."""
    return connect()


@pytest.fixture
def good(project):
    """The id of a state in which cart.py adds up. It has been broken since."""
    id = project.snapshot({"cart.py": "adds up\n"})
    project.snapshot({"cart.py": "broken\n"})
    return id
