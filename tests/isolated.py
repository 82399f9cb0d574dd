"""Runs a server in a network namespace of its own, and relays a loopback port to it. Linux only.

Usage: python isolated.py OUTER_PORT INNER_PORT COMMAND...
"""

import asyncio
import fcntl
import os
import signal
import socket
import struct
import sys
from contextlib import closing, suppress
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def leave_the_network():
    """A user namespace comes with it, so that this needs no privileges."""
    user, group = os.getuid(), os.getgid()
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
    for file, content in {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}.items():
        Path("/proc/self", file).write_text(content)
    with socket.socket() as control:  # `ip link set lo up`, which not every machine has
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))


async def copy(reader, writer):
    with closing(writer), suppress(ConnectionError):
        while data := await reader.read(2**20):
            writer.write(data)
            await writer.drain()


async def relay(listener, port, command):
    async def connect(reader, writer):
        with closing(writer), suppress(ConnectionError):  # the client hears that the server is not up yet
            inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    server = await asyncio.create_subprocess_exec(*command)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, server.kill)
    await asyncio.start_server(connect, sock=listener)
    await server.wait()


if __name__ == "__main__":
    outer, inner, *command = sys.argv[1:]
    with socket.create_server(("127.0.0.1", int(outer))) as listener:  # a socket stays in the network it was made in
        leave_the_network()
        asyncio.run(relay(listener, int(inner), command))
