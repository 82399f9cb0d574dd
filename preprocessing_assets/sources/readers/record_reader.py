"""Turn a batch's records into sources, with the look-ups that one record needs among the others."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, partial

from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.fields.times import day_is_first
from preprocessing_assets.sources.platforms.normalise import Origin, TimeField, identify, make_source
from preprocessing_assets.sources.readers.field_usage import FieldUsage
from preprocessing_assets.sources.readers.parents import ParentIndex, holds_comments
from preprocessing_assets.sources.readers.record_files import Drafts, PlacedDraft
from preprocessing_assets.sources.records import Reject, Source
from resources.settings import FieldName, Settings
from resources.source_types import SourceType

_GROUP_RECORDS, _GROUP_CHARACTERS = 64, 100_000


class RecordReader:
    def __init__(
        self,
        files: Mapping[str, tuple[SourceType, str]],
        read_drafts: Callable[[Origin], Drafts],
        settings: Settings,
        find_media: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """`files` has each file's source type and source folder. `read_drafts` may be asked for a file again."""
        self._read_drafts, self._settings, self._find_media = read_drafts, settings, find_media
        self._parents = ParentIndex()
        self.origins = {file: self._origin(file, *place) for file, place in files.items()}
        self._folders: defaultdict[SourceType, set[str]] = defaultdict(set)
        for source_type, folder in files.values():
            self._folders[source_type].add(folder)

    def read(self, file: str, usage: FieldUsage | None = None) -> Iterator[Source | Reject]:
        origin = self.origins[file]
        for drafts in _in_groups(self._read_drafts(origin)):
            items = [make_source(draft, origin, line, nested_in) for line, draft, nested_in in drafts]
            for (line, draft, _), item in zip(drafts, items, strict=True):
                if usage:
                    usage.add(origin, draft, item)
                if draft.sheet and isinstance(item, Reject):
                    item = Reject(file, line, storable(f"in the sheet {draft.sheet}: {item.reason}"))
                yield item

    def close(self) -> None:
        self._parents.close()

    def _origin(self, file: str, source_type: SourceType, folder: str) -> Origin:
        fields: dict[FieldName, list[str]] = dict(self._settings.fields.get(source_type, {}))
        for pattern, paths in self._settings.fields.items():
            if fnmatchcase(folder.lower(), pattern.lower()):
                fields |= paths
        zone, seconds = self._settings.zone(source_type), self._settings.parse_seconds
        find_parent = partial(self._find_commented, source_type) if holds_comments(file) else self._find_parent
        look_ups = self._find_media, partial(find_parent, folder), cache(partial(self._day_is_first, file))
        return Origin(file, source_type, folder, zone, fields, seconds, *look_ups)

    def _find_parent(self, folder: str, name: str, host: str) -> str | None:
        """Index the folder on first use, since that costs one more pass over its files."""
        if folder not in self._parents.folders:
            records = (
                (*identify(draft, origin), storable(draft.url))
                for origin in self.origins.values()
                if origin.folder == folder
                for _, draft, _ in self._read_drafts(origin)
                if not draft.problem and draft.thread is None
            )
            self._parents.add(folder, records)
        return self._parents.find(folder, name, host)

    def _find_commented(self, source_type: SourceType, folder: str, name: str, host: str) -> str | None:
        """Comments may have a source folder to themselves, as in news-comments beside news-articles."""
        if found := self._find_parent(folder, name, host):
            return found
        elsewhere = {self._find_parent(other, name, host) for other in self._folders[source_type]} - {None}
        return elsewhere.pop() if len(elsewhere) == 1 else None

    def _day_is_first(self, file: str, field: TimeField) -> bool | None:
        """Asked only of a file with an ambiguous date, since it costs one more pass."""
        drafts = self._read_drafts(self.origins[file])
        return day_is_first(time for _, draft, _ in drafts for time in getattr(draft, field))


def _in_groups(drafts: Drafts) -> Iterator[list[PlacedDraft]]:
    """A few records at a time. A step that runs many times in a row is quicker: its code stays in the CPU's cache."""
    group, size = [], 0
    for placed in drafts:
        group.append(placed)
        size += len(placed[1].text)
        if len(group) == _GROUP_RECORDS or size > _GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    yield group
