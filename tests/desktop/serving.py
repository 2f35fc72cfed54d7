import json
import subprocess
from contextlib import contextmanager

from tests.project import TM


@contextmanager
def tm_ui(root, *flags, **options):
    """The real `tm ui`. Gives the address that it printed, and its process."""
    command = [*TM, "--json", "-C", str(root), "ui", *(flags or ("--no-open", "--port", "0"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process
        finally:
            process.terminate()
