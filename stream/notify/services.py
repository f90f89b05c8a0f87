"""The Apprise services that an address may name, and how each is given a message."""

import re
from collections.abc import Callable
from email.utils import getaddresses
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from apprise import AppriseAsset, AppriseAttachment, NotifyBase, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory
from apprise.plugins.custom_form import NotifyForm
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.custom_xml import NotifyXML
from apprise.plugins.email import NotifyEmail
from apprise.plugins.mattermost import NotifyMattermost
from apprise.plugins.slack import NotifySlack
from apprise.plugins.workflows import NotifyWorkflows
from requests.utils import get_environ_proxies, select_proxy

from ensemble.errors import InputError
from stream.notify import layouts
from stream.notify.failures import overheard
from stream.notify.message import Message

_ASSET = AppriseAsset(app_id="Polarity", app_desc="Polarity", image_url_mask="", image_url_logo="")
_SOCKET_SECONDS = 10
_TEAMS_APP = re.compile(r"^teams\.(microsoft\.com|live\.com|cloud\.microsoft)$")
_UNREADABLE = "That address is not complete. Copy the whole of it, and paste it again."
_UNKNOWN = (
    "Paste a webhook's address, which starts with https://, or type a mail address. These Apprise "
    "URLs work too: {}."
)
_RETIRED = (
    "That is the address of a Teams connector, which Microsoft has retired. In the channel, open "
    "Workflows, choose “Send webhook alerts to a channel”, and paste the address that it gives."
)


class _Slack(NotifySlack):
    """Apprise's own layouts turn `<!here>` in a body into a mention, so ours replaces them."""

    layout: layouts.Json

    def _send(self, url: str, payload: layouts.Json, *others: Any, **options: Any) -> Any:
        if "attachments" in payload:  # A message, and not a step in uploading a file.
            kept = payload.keys() & {"channel", "thread_ts", "username"}
            payload = {key: payload[key] for key in kept} | self.layout
        return super()._send(url, payload, *others, **options)


class _Teams(NotifyWorkflows):
    """Apprise's own card reads the body as Markdown, and `<at>` in it as a mention."""

    layout: layouts.Json

    def gen_payload(self, *others: Any, **options: Any) -> layouts.Json:
        return self.layout


def _for_slack(plugin: Any, message: Message) -> dict[str, Any]:
    plugin.layout = layouts.slack_blocks(message)
    return {}


def _for_teams(plugin: Any, message: Message) -> dict[str, Any]:
    plugin.layout = layouts.teams_card(message)
    return {}


def _for_mail(plugin: Any, message: Message) -> dict[str, Any]:
    plugin.headers["Auto-Submitted"] = "auto-generated"  # Out-of-office replies stay away.
    return {"body": message.html or layouts.mail_html(message), "body_format": NotifyFormat.HTML}


def _for_json(plugin: Any, message: Message) -> dict[str, Any]:
    plugin.payload_extras |= message.data
    return {}


def _for_form(plugin: Any, message: Message) -> dict[str, Any]:
    return {"attach": None}  # This plugin can attach only a file on disk.


def _for_mattermost(plugin: Any, message: Message) -> dict[str, Any]:
    return {"title": "", "body": layouts.markdown(message)}


class Service(NamedTuple):
    """`options` are all that its URL may have. Others read local files, or change the layout."""

    kind: str
    plugin: Any
    options: tuple[str, ...]
    prepare: Callable[[Any, Message], dict[str, Any]] = lambda plugin, message: {}


_COMMON_OPTIONS = ("verify", "format", "overflow", "cto", "rto")
_SLACK = Service("slack", _Slack, ("mode", "to", "token"), _for_slack)
_TEAMS_OPTIONS = ("api-version", "sp", "sv", "sig", "pa", "route", "ver")
_TEAMS = Service("teams", _Teams, _TEAMS_OPTIONS, _for_teams)
_MAIL_OPTIONS = ("to", "cc", "bcc", "from", "name", "reply", "smtp", "mode", "user", "pass", "port")
_MAIL = Service("mail", NotifyEmail, _MAIL_OPTIONS, _for_mail)
_JSON = Service("webhook", NotifyJSON, ("method",), _for_json)
_SERVICES = {
    "slack": _SLACK,
    "workflow": _TEAMS,
    "mailto": _MAIL,
    "json": _JSON,
    "form": Service("webhook", NotifyForm, ("method",), _for_form),
    "xml": Service("webhook", NotifyXML, ("method",)),
    "mmost": Service("mattermost", NotifyMattermost, ("channel", "to"), _for_mattermost),
}


class Destination(NamedTuple):
    """An address that has been read. It is good for one message."""

    service: Service
    plugin: Any

    @property
    def host(self) -> str:
        """The host that is connected to."""
        if self.service is _SLACK:
            return urlsplit(self.plugin.webhook_url).hostname or ""
        return str(self.plugin.smtp_host if self.service is _MAIL else self.plugin.host).strip("[]")

    @property
    def has_entered_host(self) -> bool:
        """Apprise has Slack's hosts built in."""
        return self.service is not _SLACK

    @property
    def is_proxied(self) -> bool:
        """Whether the environment has a proxy make the connection."""
        if self.service is _MAIL:
            return False
        is_secure = self.service in (_SLACK, _TEAMS) or self.plugin.secure
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.plugin.port}" if self.plugin.port else ""
        url = f"{'https' if is_secure else 'http'}://{host}{port}"
        return select_proxy(url, get_environ_proxies(url)) is not None

    def deliver(self, message: Message) -> bool:
        """Calls the plugin directly, so that Apprise neither converts nor splits the body."""
        files = AppriseAttachment()
        if file := message.attachment:
            files.add(AttachMemory(content=file.content, name=file.name, mimetype=file.media_type))
        arguments = {
            "title": message.title,
            "body": layouts.plain_text(message),
            "body_format": NotifyFormat.TEXT,
            "notify_type": NotifyType(message.tone),
            "attach": files,
        }
        return bool(self.plugin.send(**arguments | self.service.prepare(self.plugin, message)))


def destination(address: str) -> Destination:
    """Reads an Apprise URL or a webhook's own. The InputError never repeats any of it."""
    if not address.isprintable():
        raise InputError("An address is one line. Add each address by itself.")
    try:
        with overheard():
            service, plugin = _read(address)
    except InputError:
        raise
    except Exception:  # Apprise raises many kinds, and their messages quote the secret.
        raise InputError(_UNREADABLE) from None
    plugin.socket_connect_timeout = plugin.socket_read_timeout = _SOCKET_SECONDS
    # Most redirects turn a POST into a GET, which would lose the message and report success.
    plugin.redirects = False
    return Destination(service, plugin)


def _read(address: str) -> tuple[Service, NotifyBase]:
    scheme = address.partition("://")[0].lower()
    if scheme in ("http", "https"):
        host = urlsplit(address).hostname or ""
        if re.search(r"(^|\.)(webhook|outlook)\.office(365)?\.com$", host):
            raise InputError(_RETIRED)
        if re.search(r"(^|\.)slack(-gov)?\.com$", host):
            service, parts = _SLACK, NotifySlack.parse_native_url(address)
        elif (parts := NotifyWorkflows.parse_native_url(address)) or _TEAMS_APP.search(host):
            service = _TEAMS
        else:
            return _JSON, _plain_webhook(address)
        if not parts:
            raise InputError(
                f"That is a link into {service.kind.capitalize()}, but not the whole address of a "
                "webhook. Create a webhook for the channel, and paste its address."
            )
    elif found := _SERVICES.get(scheme.removesuffix("s")):
        service, parts = found, found.plugin.parse_url(address.replace("/#", "/%23"))
    else:
        raise InputError(_UNKNOWN.format(", ".join(f"{name}://" for name in _SERVICES)))
    _check_options(service, parts["qsd"])
    plugin = service.plugin(**parts | {"asset": _ASSET})
    if service is _MAIL:
        _mend_mail(plugin, parts["qsd"])
    if service.kind == "webhook" and plugin.method not in ("POST", "PUT", "PATCH"):
        raise InputError("A webhook's method must be POST, PUT or PATCH.")
    return service, plugin


def _mend_mail(plugin: Any, options: dict[str, str]) -> None:
    """Apprise reads o'neil@example.com as neil@example.com, who is somebody else."""
    if plugin.invalid_targets or not plugin.smtp_host:
        raise InputError("That mail address lacks a server or a proper recipient. Check it.")
    given = getaddresses([options.get("to", ""), options.get("from", "")])
    whole = {mailbox.rpartition("'")[2]: mailbox for _, mailbox in given if "'" in mailbox}
    if "'" in options.get("to", ""):
        plugin.targets = [(False, whole.get(mailbox, mailbox)) for _, mailbox in plugin.targets]
    if "'" in options.get("from", ""):
        plugin.from_addr = _ASSET.app_id, whole.get(plugin.from_addr[1], plugin.from_addr[1])


def _check_options(service: Service, options: dict[str, str]) -> None:
    allowed = service.options + _COMMON_OPTIONS
    # These marks start a webhook's own headers, parameters and fields.
    marks = ("+", " ", "-", ":") if service.kind == "webhook" else ()
    if any(name not in allowed and not name.startswith(marks) for name in options):
        raise InputError(
            "That address has an option that is not allowed here. Remove all but these: "
            f"{', '.join(allowed)}."
        )


def _plain_webhook(address: str) -> NotifyBase:
    """Keeps the path and the query to the letter, since a signature may cover them."""
    url = urlsplit(address)
    if " " in address or url.port == 0:
        raise ValueError
    plugin = NotifyJSON(
        **NotifyJSON.parse_url(f"{url.scheme.replace('http', 'json')}://{url.netloc}"), asset=_ASSET
    )
    plugin.fullpath = url._replace(scheme="", netloc="", fragment="").geturl()
    return plugin
