from argparse import ArgumentParser
from typing import Any

import uvicorn

from fleet.config.child import ChildCommand


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; loopback by default")
    parser.add_argument("--port", type=int, default=8000)


class Command(ChildCommand):
    help = "Run one web process."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_address(parser)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        uvicorn.run(
            "fleet.config.asgi:application",
            host=host,
            port=port,
            lifespan="off",
            log_config=None,
            access_log=False,
            reset_contextvars=True,  # or one request's context can leak into the next on the same connection
            server_header=False,
            timeout_graceful_shutdown=3,
            ws_per_message_deflate=False,  # the messages are short, and each socket would compress its own
            ws_max_size=4096,
        )
