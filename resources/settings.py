"""Settings, from a home's config.yaml and EVENTALIGN_* variables."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import yaml
from pydantic import AnyHttpUrl, BaseModel, BeforeValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError
from tzlocal import get_localzone

from resources.errors import UserError
from resources.source_types import SourceType

PREFIX = "EVENTALIGN_"
FieldName = Literal["id", "title", "text", "time", "edited", "url", "author", "parent", "relation", "media"]
Paths = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class FeedSetting(BaseModel, extra="forbid", frozen=True):
    """An entry of `feeds`, which may be just an address."""

    url: AnyHttpUrl
    full_text: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


def _machine_zone() -> ZoneInfo:
    """A zone without a name could not be written to config.yaml."""
    with suppress(ZoneInfoNotFoundError):
        return ZoneInfo(str(get_localzone()))
    raise UserError(f"This machine's time zone has no name like Asia/Shanghai. Set {PREFIX}TIMEZONE to one.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True)

    home: Path
    receive_dir: Path = Path("resource_receive")
    wash_path: Path = Path("wash.json")
    backup_dir: Path = Path("backups")
    backups_kept: int = Field(7, ge=1)
    archive_url: str = Field("resource_target", repr=False)
    database_url: SecretStr | None = None
    milvus_uri: str | None = None
    milvus_token: SecretStr | None = None
    broker_url: SecretStr | None = None
    parallel_batches: int = Field(8, ge=1)  # with a broker
    read_token: SecretStr | None = Field(None, min_length=16)
    write_token: SecretStr | None = Field(None, min_length=16)
    upload_mb: int = Field(100, ge=1)

    scan_seconds: float = Field(31, ge=0)
    stable_scans: int = Field(2, ge=1)
    manifest_wait_minutes: float = Field(30, ge=0)

    timezone: ZoneInfo = Field(default_factory=_machine_zone)
    timezones: dict[SourceType, ZoneInfo] = {}
    # Source folder pattern -> our field -> dotted paths in the record.
    fields: dict[str, dict[FieldName, Paths]] = {}
    parse_seconds: float = Field(300, gt=0)

    text_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    image_model: str | None = None  # unset: the one that made the home's picture vectors, else the default
    image_query_model: str | None = None  # unset: the usual one for the image model
    scorer: Path | None = None
    caption_url: str | None = None
    caption_model: str = ""
    caption_key: SecretStr | None = None
    wikidata_contact: str | None = None
    wikidata_url: str = "https://www.wikidata.org/w/api.php"
    arxiv_url: str = "https://export.arxiv.org"
    arxiv_query: str | None = None  # what the daily schedule collects
    feeds: list[FeedSetting] = Field([], repr=False)  # an address may hold a password
    feed_minutes: int = Field(30, ge=1, le=1440)
    alert_targets: dict[Annotated[str, Field(max_length=100)], SecretStr] = {}  # names -> Apprise's addresses
    alert_language: Literal["en", "zh"] = "en"
    explorer_url: AnyHttpUrl | None = None  # for links in alerts

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> tuple[Any]:
        """Only the values given count. It is `load_settings` that reads a home's file and the variables."""
        return (init_settings,)

    @model_validator(mode="after")
    def _anchor_paths(self) -> Settings:
        """Relative paths count from the home, so that every process agrees on them."""
        for name in ("receive_dir", "wash_path", "backup_dir", "scorer"):
            if path := getattr(self, name):
                self.__dict__[name] = self.home / path.expanduser()
        if "://" not in self.archive_url:
            self.__dict__["archive_url"] = str(self.home / Path(self.archive_url).expanduser())
        return self

    def zone(self, source_type: SourceType) -> ZoneInfo:
        """The zone of this source type's times that carry none."""
        usual = (
            ZoneInfo("Asia/Shanghai") if source_type == "weibo" else self.timezone
        )  # Weibo shows Beijing time to all
        return self.timezones.get(source_type, usual)


def home_path() -> Path:
    return Path(os.environ.get(f"{PREFIX}HOME") or "eventalign-home").expanduser().absolute()


def load_settings(home: Path | None = None) -> Settings:
    """Read and validate the settings, writing nothing. Variables win over the file."""
    home = home or home_path()
    return _validated(home, read_config(home / "config.yaml"))


def load_variables() -> Settings:
    """The settings for work that has no home. Relative paths count from the current folder."""
    return _validated(Path.cwd(), {})


def _validated(home: Path, from_file: dict[str, Any]) -> Settings:
    config = home / "config.yaml"
    variables = _read_variables()
    try:
        return Settings.model_validate(from_file | variables | {"home": home})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key, path = str(error["loc"][0]), ".".join(map(str, error["loc"]))
        place = PREFIX + key.upper() if key in variables else f"{config}: {path}"
        cause = "there is no such setting" if error["type"] == "extra_forbidden" else error["msg"]
        raise UserError(f"{place}: {cause}.") from None


def _read_variables() -> dict[str, Any]:
    for name, value in os.environ.items():  # pydantic-settings would pass over a misspelt one
        if value and name.startswith(PREFIX) and name.removeprefix(PREFIX).lower() not in Settings.model_fields:
            raise UserError(f"{name}: there is no such setting.")
    try:
        return EnvSettingsSource(Settings)()
    except SettingsError:
        raise UserError(f'{PREFIX}TIMEZONES, FIELDS and other lists take JSON, such as {{"twitter": "UTC"}}.') from None


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, of which PyYAML would keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen: dict[str, yaml.Node] = {}
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode) and (first := seen.setdefault(key.value, key)) is not key:
                problem = f"{key.value} is already set on line {first.start_mark.line + 1}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return mapping


def read_config(config: Path) -> dict[str, Any]:
    try:
        values = (yaml.load(config.read_bytes(), _Loader) if config.exists() else None) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{config}, line {line}: {error.problem}.") from None
    except yaml.reader.ReaderError:
        raise UserError(f"{config} is not text in UTF-8 or UTF-16. Save it as UTF-8.") from None
    except ValueError as error:  # YAML takes some words for dates
        raise UserError(f"{config}: {error}. Put the value in quotes.") from None
    if not isinstance(values, dict):
        raise UserError(f"{config} must hold lines of the form 'setting: value'.")
    return {str(key): value for key, value in values.items() if value is not None}
