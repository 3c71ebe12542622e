"""HTTP look-ups, as an ASGI application. docs/server.md describes them."""

from dga.errors import require_extra

require_extra("serve", "fastapi", "fastapi_offline")

from dga.server.app import create_app
from dga.server.batches import MAX_BYTES, MAX_NAMES

__all__ = ["MAX_BYTES", "MAX_NAMES", "create_app"]
