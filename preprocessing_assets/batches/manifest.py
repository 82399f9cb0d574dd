"""manifest.json: what a collector promises that a batch holds."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from preprocessing_assets.sources.readers.decoding import read_text
from preprocessing_assets.sources.readers.files import is_clutter
from resources.errors import UserError

MANIFEST = "manifest.json"
MAX_BYTES = 64 * 2**20


class Declared(BaseModel):
    size: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("size", "bytes"))
    sha256: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None = None
    records: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("records", "count", "record_count"))


def _by_path(files: Any) -> Any:
    """Files may be a list of entries that each name their path, or a mapping from paths."""
    if isinstance(files, list) and all(isinstance(entry, dict) for entry in files):
        files = {entry.get("path") or entry.get("file") or entry.get("name"): entry for entry in files}
    if isinstance(files, dict):
        if not all(isinstance(path, str) for path in files):
            raise ValueError("each entry needs a path")
        files = {path.replace("\\", "/").removeprefix("./"): entry for path, entry in files.items()}
        # A manifest cannot know its own size, and clutter is never read.
        return {p: entry for p, entry in files.items() if p != MANIFEST and not any(map(is_clutter, p.split("/")))}
    return files


def _as_typed(mode: Any) -> Any:
    return (mode.strip().lower() or None) if isinstance(mode, str) else mode


class Manifest(BaseModel):
    files: Annotated[dict[str, Declared], BeforeValidator(_by_path)]
    mode: Annotated[Literal["snapshot", "increment"] | None, BeforeValidator(_as_typed)] = None


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if path.is_symlink() or not path.is_file():
        return None
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{MANIFEST} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    try:
        return Manifest.model_validate_json(read_text(path))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(f"{', '.join(map(str, (MANIFEST, *error['loc'])))}: {error['msg']}.") from None


def count_agrees(declared: int, records: int, doubtful: int) -> bool:
    """A declared count may leave out the `doubtful` records, such as a table's totals and notes."""
    return records - doubtful <= declared <= records
