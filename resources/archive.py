"""The archive: a local folder or a bucket, through fsspec. Paths are relative to its root."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

from resources.errors import UserError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem


class Archive:
    def __init__(self, url: str) -> None:
        self._url = url

    @cached_property
    def _opened(self) -> tuple[AbstractFileSystem, str]:
        """Opened at first use, so that a wrong URL fails the step that needs it, with its reason."""
        from fsspec.core import url_to_fs

        try:
            return url_to_fs(self._url, use_listings_cache=False)  # other machines write there too
        except (ImportError, ValueError) as error:
            raise UserError(f"The archive cannot be opened: {error}. S3 needs the package's s3 extra.") from None

    @property
    def fs(self) -> AbstractFileSystem:
        return self._opened[0]

    @property
    def root(self) -> str:
        return self._opened[1]

    @property
    def local(self) -> bool:
        return "file" in self.fs.protocol

    def locate(self, path: str) -> str:
        return f"{self.root}/{path}"

    def exists(self, path: str) -> bool:
        return self.fs.exists(self.locate(path))

    def folders(self) -> list[str]:
        """The batches that have something here."""
        entries = self.fs.ls(self.root, detail=True) if self.exists("") else []
        names = (entry["name"].rpartition("/")[2] for entry in entries if entry["type"] == "directory")
        return [name for name in names if not name.startswith(".") and name != "lost+found"]

    def open(self, path: str) -> IO[bytes]:
        return self.fs.open(self.locate(path), "rb")

    def sha256(self, path: str) -> str | None:
        """A file's checksum, or None if it is missing."""
        digest = hashlib.sha256()
        try:
            with self.open(path) as file:
                while block := file.read(2**20):
                    digest.update(block)
        except FileNotFoundError:
            return None
        return digest.hexdigest()

    def put(self, path: str, content: IO[bytes]) -> None:
        if self.local:
            Path(self.locate(path)).parent.mkdir(parents=True, exist_ok=True)
        with self.fs.open(self.locate(path), "wb") as file:
            shutil.copyfileobj(content, file, 2**20)
            if self.local:
                file.flush()
                os.fsync(file.fileno())

    def remove(self, path: str) -> None:
        if self.local:  # fsspec would take brackets and stars in a name for a pattern
            if self.exists(path):
                shutil.rmtree(self.locate(path))
            return
        for file in self.fs.find(self.locate(path)):
            self.fs.rm_file(file)

    @contextmanager
    def publishing(self, folder: str) -> Iterator[str]:
        """Yield a folder to fill, which becomes `folder` on success.

        A bucket cannot rename. There the folder fills in place, and counts only once SQL names it.
        """
        draft = f"{folder.rpartition('/')[0]}/.draft" if self.local else folder
        self.remove(draft)
        try:
            yield draft
        except BaseException:
            self.remove(draft)
            raise
        if self.local:
            Path(self.locate(draft)).mkdir(parents=True, exist_ok=True)
            self.remove(folder)
            Path(self.locate(draft)).rename(self.locate(folder))

    @contextmanager
    def checkout(self, folder: str, files: Iterable[str]) -> Iterator[Path]:
        """Yield a local folder that has these files of an archived one."""
        if self.local:
            yield Path(self.locate(folder))
            return
        with TemporaryDirectory() as copy:
            for file in files:
                Path(copy, file).parent.mkdir(parents=True, exist_ok=True)
                self.fs.get_file(self.locate(f"{folder}/{file}"), str(Path(copy, file)))
            yield Path(copy)
