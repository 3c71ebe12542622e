"""Other people's programs, on loopback. A test that needs a missing one is skipped."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest


def program(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return path or pytest.skip(f"{name} is not installed")


# It answers every name but those in .biz from a root zone of its own, and may send no query.
UNBOUND_CONFIG = """
server:
    interface: 127.0.0.1@{port}
    outgoing-interface: 127.0.0.1
    access-control: 127.0.0.0/8 allow
    do-ip6: no
    do-not-query-address: 0.0.0.0/0
    module-config: "respip iterator"
    directory: "{folder}"
    chroot: ""
    username: ""
    pidfile: unbound.pid
    logfile: unbound.log
    log-replies: yes
    local-zone: "biz." always_nxdomain
auth-zone:
    name: "."
    zonefile: root.zone
    for-downstream: yes
    fallback-enabled: no
rpz:
    name: dga.rpz
    zonefile: dga.rpz
"""
ROOT_ZONE = ". 60 SOA localhost. localhost. 1 60 60 60 60\n. 60 NS localhost.\n*. 60 A 192.0.2.1\n"


@contextmanager
def unbound(folder, zone):
    """Yield a function that returns the response code for a name."""
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    (folder / "dga.rpz").write_text(zone)
    (folder / "root.zone").write_text(ROOT_ZONE)
    (config := folder / "unbound.conf").write_text(UNBOUND_CONFIG.format(port=port, folder=folder))

    def ask(name, client_address="127.0.0.1"):
        labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
        for _ in range(300):
            assert server.poll() is None
            with socket.socket(type=socket.SOCK_DGRAM) as client, suppress(TimeoutError):
                client.bind((client_address, 0))
                client.settimeout(0.1)
                client.sendto(b"id\1\0\0\1" + bytes(6) + labels + b"\0\0\1\0\1", ("127.0.0.1", port))
                return {0: "NOERROR", 3: "NXDOMAIN"}[client.recv(512)[3] & 15]
        raise TimeoutError(name)

    with subprocess.Popen([program("unbound"), "-d", "-c", config]) as server:
        try:
            yield ask
        finally:
            server.terminate()
