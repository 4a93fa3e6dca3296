"""The command that starts the HTTP service."""

from typing import Annotated

import typer

from solution.cli.options import RUN_ONLY, with_settings
from solution.client.skills import AssistantSettings

commands = typer.Typer()


@commands.command()
@with_settings(without=RUN_ONLY)
def serve(
    settings: AssistantSettings,
    host: Annotated[str, typer.Option(help="Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    key: Annotated[
        str | None, typer.Option(envvar="SHOPTALK_SERVE_KEY", help="What clients must send.")
    ] = None,
    queue: Annotated[int, typer.Option(min=1, help="Items that may wait before 429.")] = 256,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site whose visitors may chat with no key. Repeatable."),
    ] = None,
    rate_limit: Annotated[
        int, typer.Option(min=1, help="Messages that one visitor may send in a minute.")
    ] = 20,
) -> None:
    """Serve the skills and the assistant over HTTP, with a page to try it at /."""
    from solution.service import server
    from solution.service.access import Access

    server.serve(settings, host, port, Access(key, allow_origin or (), rate_limit), queue)
