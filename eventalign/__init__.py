"""Bind posts, news and pages, in Chinese and English, to the events that they tell of.

>>> aligned = eventalign.align(frame)  # the same rows, with event_id, role, score, reason and story_id
>>> home = eventalign.open("eventalign-home")  # its tables as frames, ingest, search and match
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers take it for true, and importing `typing` would take longer than all else here
if TYPE_CHECKING:
    from eventalign.frames.aligning import align
    from eventalign.frames.home import Home, open
    from eventalign.frames.rows import RowWarning
    from resources.errors import UnavailableError, UserError

__all__ = ["Home", "RowWarning", "UnavailableError", "UserError", "align", "open"]

# Each name is imported on first use, since every command and worker imports this package.
_MODULES = {
    "align": "eventalign.frames.aligning",
    "Home": "eventalign.frames.home",
    "open": "eventalign.frames.home",
    "RowWarning": "eventalign.frames.rows",
    "UnavailableError": "resources.errors",
    "UserError": "resources.errors",
}

if not TYPE_CHECKING:  # or they would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
