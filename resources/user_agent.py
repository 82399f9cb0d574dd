"""How eventalign names itself to other servers."""

from importlib.metadata import version

USER_AGENT = f"eventalign/{version('eventalign')}"
