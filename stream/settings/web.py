"""The `[web]` and `[indexer]` tables."""

from pydantic import Field, SecretStr

from stream.settings.section import Section, ServiceSection


class WebSettings(Section):
    """Where the page listens, who may use it, and what its store keeps."""

    host: str = Field(
        default="127.0.0.1", description="Address to listen on. Any but loopback needs `token`."
    )
    port: int = Field(
        default=8080,
        ge=0,
        le=65535,
        description="Port of the page, /metrics, /healthz and /readyz. 0 picks a free one.",
    )
    token: SecretStr | None = Field(
        default=None,
        description="Secret of at least 16 characters that every user of the page must give.",
    )
    allowed_hosts: list[str] = Field(
        default=[],
        description="Host names under which a reverse proxy serves the page.",
    )
    allow_private_urls: bool = Field(
        default=False,
        description="Let addresses entered in the page lead to loopback, private and link-local "
        "hosts.",
    )
    max_upload_mb: int = Field(
        default=200, ge=1, description="The largest file that the page takes, in megabytes."
    )
    ready_with: str | None = Field(
        default=None,
        pattern=r"^https?://",
        description="The page's /readyz is 200 only while this address is. `polarity up` sets it.",
    )
    store: str | None = Field(
        default=None,
        description="The SQLite file. By default, one for each broker address and prefix under "
        "`$XDG_STATE_HOME/polarity-stream`.",
    )
    index: bool = Field(
        default=True,
        description="Fill the store from the topics. With false, the page only reads a store that "
        "`polarity indexer` fills.",
    )
    retention_days: float = Field(
        default=30, gt=0, le=36500, description="Days that a post stays after it was received."
    )


class IndexerSettings(ServiceSection):
    """The indexer run by itself. Its store and retention are those of `[web]`."""

    usual_metrics_port = 9764
