"""Opening the home for a command."""

import getpass
import os
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate

if TYPE_CHECKING:
    from resources.home import Home


def pass_home[**P](command: Callable[Concatenate[Home, P], None]) -> Callable[P, None]:
    """Give the open home as the first argument. It is imported only when the command runs, to keep --help quick."""

    @wraps(command, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from resources.home import open_home

        with open_home() as home:
            command(home, *args, **kwargs)

    return run


def author() -> str:
    """Who makes a correction."""
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return f"user {os.getuid()}"
