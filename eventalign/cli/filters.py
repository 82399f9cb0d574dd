"""The options that choose events and sources. They are the API's filters."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from eventalign.event_filters import EventFilters
    from resources.home import Home

_OPTIONS = [
    click.option("--since", metavar="TIME", help="A day or a time. With no offset, it is in the home's zone."),
    click.option("--until", metavar="TIME", help="Likewise. A day is included, and a time is not."),
    click.option("--source-type", metavar="TYPE", help="A platform, such as news or weibo."),
    click.option("--language", metavar="CODE", help="Such as en or zh."),
    click.option("--place", metavar="NAME", help="Where it happened. A country includes its towns."),
    click.option("--mention", metavar="NAME", help="A place that is mentioned, or one inside it."),
    click.option("--entity", metavar="NAME", help="A person, organisation or other name that is mentioned."),
    click.option("--story", metavar="STORY"),
    click.option("--batch", metavar="BATCH"),
    click.option("--min-size", type=int, help="The fewest sources that an event may have."),
]


def filter_options[Command: Callable[..., None]](command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def parse_filters(home: Home, /, **options: Any) -> EventFilters:
    from pydantic import ValidationError

    from eventalign.event_filters import EventFilters
    from preprocessing_assets import batches

    if options.get("batch"):
        batches.find(home.db, options["batch"])  # a mistyped name is an error, not an empty result
    try:
        return EventFilters(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise click.BadParameter(fault["msg"], param_hint=f"--{fault['loc'][0]}".replace("_", "-")) from None
