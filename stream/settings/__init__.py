"""Settings: flags override `POLARITY_*` variables, which override the TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from ensemble.errors import InputError
from stream.settings.alerter import AlerterSettings
from stream.settings.brands import Brand
from stream.settings.ingest import IngestSettings
from stream.settings.kafka import KafkaSettings
from stream.settings.log import LogSettings
from stream.settings.scorer import ScorerSettings
from stream.settings.trainer import TrainerSettings
from stream.settings.up import UpSettings
from stream.settings.web import IndexerSettings, WebSettings


class Settings(BaseSettings):
    """Every setting. `POLARITY_KAFKA__BOOTSTRAP` sets `bootstrap` in the `[kafka]` table."""

    model_config = SettingsConfigDict(
        env_prefix="POLARITY_", env_nested_delimiter="__", frozen=True, hide_input_in_errors=True
    )

    kafka: KafkaSettings = KafkaSettings()
    scorer: ScorerSettings = ScorerSettings()
    trainer: TrainerSettings = TrainerSettings()
    web: WebSettings = WebSettings()
    indexer: IndexerSettings = IndexerSettings()
    alerter: AlerterSettings = AlerterSettings()
    ingest: IngestSettings = IngestSettings()
    up: UpSettings = UpSettings()
    log: LogSettings = LogSettings()
    brands: list[Brand] = []


def load_settings(config: Path | None = None, **flags: dict[str, Any]) -> Settings:
    """Read the settings. `flags` holds a dict for each table; None means "flag not given"."""
    from_file = read_toml(config) if config else {}

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(
            cls,
            settings_cls: type[BaseSettings],
            init_settings: PydanticBaseSettingsSource,
            env_settings: PydanticBaseSettingsSource,
            dotenv_settings: PydanticBaseSettingsSource,
            file_secret_settings: PydanticBaseSettingsSource,
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return init_settings, env_settings, InitSettingsSource(settings_cls, from_file)

    given: dict[str, Any] = {
        table: {key: value for key, value in values.items() if value is not None}
        for table, values in flags.items()
    }
    try:
        return Settings.model_construct(**dict(Layered(**given)))
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()
        )
        raise InputError(
            f"Bad settings ({problems}). Correct the flag, the POLARITY_* variable or the "
            "settings file; docs/settings.md lists every setting."
        ) from None
    except SettingsError as error:
        raise InputError(
            f'Bad POLARITY_* variable ({error}). Write lists as JSON, such as ["en", "es"].'
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the settings file {path}: {error.strerror}. Check --config."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}. Correct it there.") from None
