"""`dga serve`: look-ups over HTTP."""

from typing import TYPE_CHECKING, Annotated

import typer

from dga import InputError
from dga.cli import options
from dga.errors import require_extra

if TYPE_CHECKING:
    from socket import socket

    from dga.detector import Detector

EXAMPLE = "dga serve --port 8053 --allow ours.txt"
MAX_CONNECTIONS = 256  # with the limit on a body, this bounds memory
SHUTDOWN_SECONDS = 5


@options.with_options("detector", options.open_detector)
def serve(
    detector: "Detector",
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. There is no authentication.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8053,
) -> None:
    """Answer single and batch look-ups over HTTP."""
    require_extra("serve", "uvicorn")
    from ipaddress import ip_address

    import uvicorn

    from dga.server import create_app

    config = uvicorn.Config(
        create_app(detector),
        log_level="warning",
        access_log=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        options.print_message(f"listening on {url} (the API is described at /docs)")
        if not ip_address(address).is_loopback:
            options.print_message(
                "warning: anyone who can reach this address can ask, and nothing is encrypted"
            )
        uvicorn.Server(config).run([listener])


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
