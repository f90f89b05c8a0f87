"""The `[web]` and `[indexer]` tables."""

import re
from ipaddress import ip_network
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, Field, SecretStr, model_validator

from stream.settings.section import Section, ServiceSection
from stream.settings.security import TlsSettings

PAGE_ADDRESS = r"^https?://[^\s/?#@]+(/[^\s?#]*)?$"

# Up to the last @, because people leave an @ or a / in a password unescaped.
_LOGIN_IN_ADDRESS = re.compile(r"\s*(https?://)([^:]*)(?::(.*))?@([^@]*)", re.I | re.S)

_Network = Annotated[str, AfterValidator(lambda text: str(ip_network(text)))]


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
        description="Secret of at least 16 characters that signs in as an admin. With it set, "
        "everybody must sign in.",
    )
    allowed_hosts: list[str] = Field(
        default=[],
        description="Host names under which a reverse proxy serves the page.",
    )
    public_url: str | None = Field(
        default=None,
        pattern=PAGE_ADDRESS,
        description="The page's address, for links in alerts and reports. By default, the address "
        "at which whoever saved the rule had the page open.",
    )
    proxy_header: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9_-]+$",
        description="For single sign-on: the header in which a proxy names the user, such as "
        "`X-Forwarded-Email`. Needs `proxy_addresses`, `allowed_hosts` and `token`.",
    )
    proxy_addresses: list[_Network] = Field(
        default=[], description="The addresses or networks from which that header is believed."
    )
    proxy_role: Literal["none", "viewer", "editor", "admin"] = Field(
        default="viewer",
        description="The role of somebody whom the proxy names and nobody has added. `none` "
        "turns them away.",
    )
    proxy_sign_out_url: str | None = Field(
        default=None,
        pattern=r"^(https?://|/)",
        description="Where Sign out sends somebody whom the proxy signed in.",
    )
    allow_private_urls: bool = Field(
        default=False,
        description="Let addresses entered in the page lead to loopback, private and link-local "
        "hosts.",
    )
    max_upload_mb: float = Field(
        default=500,
        gt=0,
        le=100_000,
        description="The largest file that the page takes, in megabytes.",
    )
    posts_per_minute: int = Field(
        default=120_000,
        ge=1,
        description="How many posts each API key or person may send or have scored in a minute, "
        "on each copy of the page.",
    )
    ready_with: str | None = Field(
        default=None,
        pattern=r"^https?://",
        description="The page's /readyz is 200 only while this address is. `polarity up` sets it.",
    )
    store: str | None = Field(
        default=None,
        description="A SQLite file, or OpenSearch as `https://HOST:PORT[,HOST:PORT][/NAME]`. By "
        "default, a file for each broker address and prefix under "
        "`$XDG_STATE_HOME/polarity-stream`.",
    )
    store_username: str | None = Field(
        default=None, description="The user to log in to OpenSearch as."
    )
    store_password: SecretStr | None = Field(
        default=None, description="Their password; best given as `POLARITY_WEB__STORE_PASSWORD`."
    )
    store_tls: TlsSettings = TlsSettings()
    store_replicas: int | None = Field(
        default=None,
        ge=0,
        le=10,
        description="Copies that OpenSearch keeps of each new index, besides the first. Left out: "
        "one, or none while the cluster has a single node.",
    )
    store_shards: int = Field(
        default=1,
        ge=1,
        le=1024,
        description="Primary shards of the two OpenSearch indices that are not by day. It counts "
        "when the store is made.",
    )
    index: bool | None = Field(
        default=None,
        description="Fill the store from the topics. Left out: the page fills a SQLite file, and "
        "leaves OpenSearch to `polarity indexer`. With false it only reads.",
    )
    retention_days: float = Field(
        default=30, gt=0, le=36500, description="Days that a post stays after it was received."
    )

    @model_validator(mode="before")
    @classmethod
    def _take_login_from_address(cls, given: Any) -> Any:
        """So `store` never holds a password, and can be shown, logged and written to files."""
        store = given.get("store") if isinstance(given, dict) else None
        if not (isinstance(store, str) and (found := _LOGIN_IN_ADDRESS.fullmatch(store))):
            return given
        scheme, username, password, rest = found.groups()
        login = {"store_username": unquote(username)}
        if password is not None:
            login["store_password"] = unquote(password)
        return given | login | {"store": scheme + rest}


class IndexerSettings(ServiceSection):
    """The indexer run by itself. Its store and retention are those of `[web]`."""

    usual_metrics_port = 9764
