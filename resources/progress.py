"""Progress bars for long work, shown only on a terminal."""

from collections.abc import Iterable, Iterator, Sized

from tqdm import tqdm


def progress[Chunk: Sized](chunks: Iterable[Chunk], doing: str, total: int | None = None) -> Iterator[Chunk]:
    """Pass chunks through, counting their items."""
    with tqdm(desc=doing, total=total, unit="", delay=1, leave=False, disable=None) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))
