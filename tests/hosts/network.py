"""Cuts a test off from every network but its own loopback.

agent = installs.npm("agent@1.2.3")  # installs first: they need the network
with loopback_only():
    model = start_a_scripted_model()  # on any port: the namespace is this block's alone
    subprocess.run([agent, ...], env=installs.bare_environment())
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from contextlib import contextmanager

from tests.hosts.installs import unavailable

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


@contextmanager
def loopback_only():
    """Moves this thread into a new network namespace for the block.

    Sockets, threads and processes that are made in the block stay there for life. Those made
    before it stay outside, and only a Unix socket with a path reaches across.
    """
    if sys.platform != "linux":
        unavailable("A network namespace needs Linux.")
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net", "rb") as outside:
        if libc.unshare(_CLONE_NEWNET):
            unavailable(f"A network namespace needs root: {os.strerror(ctypes.get_errno())}.")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            yield
        finally:
            if libc.setns(outside.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "cannot leave the network namespace")
