"""`dga serve`: look-ups over HTTP."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from dga import InputError
from dga.cli import options, reloading
from dga.errors import require_extra

if TYPE_CHECKING:
    from queue import SimpleQueue
    from socket import socket

    from dga.detector import Detector
    from dga.server.service import Service

EXAMPLE = "dga serve --port 8053 --allow ours.txt"


@reloading.with_opener("open_detector", options.open_detector)
def serve(
    open_detector: Callable[[], "Detector"],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. There is no authentication.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8053,
) -> None:
    """Answer single and batch look-ups over HTTP. SIGHUP reloads the model and allow files."""
    require_extra("serve", "uvicorn")
    hangups = handle_signals()
    from ipaddress import ip_address
    from threading import Thread

    from dga.server.connections import Server
    from dga.server.service import Service

    service = Service(open_detector())
    server = Server(service)
    Thread(target=reload_on, args=(hangups, open_detector, service), daemon=True).start()
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        options.print_message(f"listening on {url} (the API is described at /docs)")
        if not ip_address(address).is_loopback:
            options.print_message(
                "warning: anyone who can reach this address can ask, and nothing is encrypted"
            )
        server.run([listener])


def handle_signals() -> "SimpleQueue[int]":
    """Make SIGTERM act as Ctrl-C, and return a queue that receives each SIGHUP."""
    import signal
    from queue import SimpleQueue

    hangups: SimpleQueue[int] = SimpleQueue()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda number, _: hangups.put(number))
    return hangups


def reload_on(
    hangups: "SimpleQueue[int]", open_detector: Callable[[], "Detector"], service: "Service"
) -> None:
    """Reload after each SIGHUP. Those that come during a reload cause one more."""

    def reload() -> bool:
        service.use(open_detector())
        service.metrics.reloads.inc()
        return True

    while hangups.get():
        while not hangups.empty():
            hangups.get()
        if not reloading.reopen(reload):
            service.metrics.failed_reloads.inc()


def listen(host: str, port: int) -> "socket":
    """Return a listening socket. Binding here, not in uvicorn, makes a busy port a one-line error."""
    import socket

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:  # the latter for a host that cannot be encoded
        raise InputError(f"cannot listen on {host} port {port}: {error}") from error
    # asyncio sets this only on its own sockets. Without it, each keep-alive response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
