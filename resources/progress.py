"""Progress bars for long work, shown only on a terminal or in a notebook."""

import sys
from collections.abc import Iterable, Iterator, Sized

from tqdm import tqdm

MANY = 5000  # items. Their bar shows at once, since a delayed one would wait for the end of the first chunk


def progress[Chunk: Sized](chunks: Iterable[Chunk], doing: str, total: int | None = None) -> Iterator[Chunk]:
    """Pass chunks through, counting their items."""
    delay = 0 if total and total >= MANY else 1
    hidden = False if "ipykernel" in sys.modules else None  # None hides it unless the output is a terminal
    with tqdm(desc=doing, total=total, unit="", delay=delay, leave=False, disable=hidden) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))
