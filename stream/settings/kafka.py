"""The `[kafka]` table: how every client reaches the cluster."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from stream.settings.section import Section
from stream.settings.security import OAuthSettings, SaslSettings, TlsSettings

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")


def _legal_name(name: str) -> str:
    # Kafka allows 249 characters, and a prefix must leave room for its endings.
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,230}", name) or name in (".", ".."):
        raise ValueError("use 1 to 230 ASCII letters, digits, dots, hyphens and underscores")
    return name


Name = Annotated[str, AfterValidator(_legal_name)]


class TopicNames(Section):
    """Topics that do not follow the prefix."""

    raw: Name | None = Field(default=None, description="Posts to score, instead of `<prefix>.raw`.")
    scored: Name | None = Field(
        default=None, description="Scored posts, instead of `<prefix>.scored`."
    )
    labeled: Name | None = Field(default=None, description="Labels, instead of `<prefix>.labeled`.")
    deleted: Name | None = Field(
        default=None, description="Deleted ids, instead of `<prefix>.deleted`."
    )
    models: Name | None = Field(default=None, description="Models, instead of `<prefix>.models`.")
    dead: Name | None = Field(default=None, description="Dead letters, instead of `<prefix>.dead`.")
    ingested: Name | None = Field(
        default=None, description="The live sources' own notes, instead of `<prefix>.ingested`."
    )
    resent: Name | None = Field(
        default=None, description="Which dead letters were resent, instead of `<prefix>.resent`."
    )
    losses: Name | None = Field(
        default=None, description="Notes of what was lost, instead of `<prefix>.losses`."
    )
    watch: Name | None = Field(
        default=None, description="The rules edited on the page, instead of `<prefix>.watch`."
    )
    people: Name | None = Field(
        default=None, description="Who may use the page, instead of `<prefix>.people`."
    )
    actions: Name | None = Field(
        default=None, description="What the team did about posts, instead of `<prefix>.actions`."
    )
    health: Name | None = Field(
        default=None, description="How each source is doing, instead of `<prefix>.health`."
    )
    alerts: Name | None = Field(
        default=None, description="Incidents and their messages, instead of `<prefix>.alerts`."
    )
    pages: Name | None = Field(
        default=None, description="Notes between copies of the page, instead of `<prefix>.pages`."
    )


class KafkaSettings(Section):
    bootstrap: str = Field(
        default="127.0.0.1:9092",
        description="Brokers to start from: `HOST:PORT`, separated by commas.",
    )
    prefix: Name = Field(default="polarity", description="Start of topic and consumer group names.")
    timeout: float = Field(
        default=10,
        gt=0,
        le=3600,
        description="Seconds to keep trying an absent broker at the start. Agents wait for ever.",
    )
    create_topics: bool = Field(default=True, description="Create missing topics.")
    read_only: tuple[Literal["raw"], ...] = Field(
        default=(),
        description='`["raw"]` if that topic is someone else\'s: it is never written or created.',
    )
    partitions: int = Field(
        default=4,
        ge=1,
        le=10_000,
        description="Partitions of new `raw` and `scored` topics: the most scorers that can work.",
    )
    replication_factor: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="Copies of new topics. Left out: one a broker, up to 3.",
    )
    topics: TopicNames = TopicNames()
    tls: TlsSettings = TlsSettings()
    sasl: SaslSettings = SaslSettings()
    oauth: OAuthSettings = OAuthSettings()

    @field_validator("bootstrap")
    @classmethod
    def _addresses(cls, bootstrap: str) -> str:
        addresses = [address.strip() for address in bootstrap.split(",")]
        for address in addresses:
            match = _ADDRESS.fullmatch(address)
            if not match or not 0 < int(match[1]) < 65536:
                raise ValueError("write each broker as HOST:PORT, such as 127.0.0.1:9092")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _distinct_topics(self) -> Self:
        names = list(self.topic_names().values())
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two topics are both named {name}")
        return self

    @model_validator(mode="after")
    def _oauth_and_its_mechanism(self) -> Self:
        if self.oauth.is_set and self.sasl.mechanism != "OAUTHBEARER":
            raise ValueError('[kafka.oauth] needs mechanism = "OAUTHBEARER" in [kafka.sasl]')
        if self.sasl.mechanism == "OAUTHBEARER" and not self.oauth.is_set:
            raise ValueError(
                "OAUTHBEARER needs token_url, client_id and client_secret in [kafka.oauth]"
            )
        return self

    def topic_names(self) -> dict[str, str]:
        """The name of each topic, by its role."""
        return {role: name or f"{self.prefix}.{role}" for role, name in self.topics}
