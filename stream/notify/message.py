"""What a message says, whatever carries it. Its words are text, never markup."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

Tone = Literal["failure", "warning", "success", "info"]
"""Apprise's names, which a webhook gets as `type`."""

_LONGEST_TITLE, _LONGEST_PARAGRAPH, LONGEST_POST = 150, 500, 400
_JOINER = "\N{WORD JOINER}"  # Invisible, and no part of any service's markup.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_TAG = re.compile(r"<(?=[^\s\d=])([^<>]*)(>?)")
_OPENERS = re.compile(
    r"@(?=(?:channel|here|everyone|all|group)(?![a-z0-9]))"  # A call to a whole room.
    r"|=(?=\?)"  # An encoded word in a mail header.
    r"|\{(?=\{)"  # A function in a Teams card.
    r"|&(?=#?\w+;)",  # An entity, which could spell any of these.
    re.IGNORECASE,
)


class Quote(NamedTuple):
    """A post, with a line about who wrote it and when."""

    text: str
    byline: str


class Link(NamedTuple):
    label: str
    url: str


class Attachment(NamedTuple):
    name: str
    content: bytes
    media_type: str


@dataclass(frozen=True)
class Message:
    """Shown in this order. `title` is also a mail's subject."""

    title: str
    paragraphs: tuple[str, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()
    """Pairs of a label and a value. At most ten."""
    quotes_heading: str = "Typical posts"
    quotes: tuple[Quote, ...] = ()
    link: Link | None = None
    footer: str = ""
    tone: Tone = "info"
    data: dict[str, Any] = field(default_factory=dict)
    """Further members of a webhook's JSON, sent as they are."""
    attachment: Attachment | None = None
    """Mail, JSON and XML webhooks and Slack bots get it. The others cannot take a file."""
    html: str | None = None
    """A mail's whole body, in place of the usual one. It is sent as it is."""

    def defused(self) -> "Message":
        """The same, cut to every service's limits, with nothing that one would act on."""
        return replace(
            self,
            title=defuse(self.title, _LONGEST_TITLE),
            paragraphs=tuple(map(defuse, self.paragraphs)),
            facts=tuple((defuse(label, 60), defuse(value, 300)) for label, value in self.facts),
            quotes_heading=defuse(self.quotes_heading),
            quotes=tuple(
                Quote(defuse(text, LONGEST_POST), defuse(byline, 200))
                for text, byline in self.quotes
            ),
            link=self.link
            and Link(defuse(self.link.label, 60), quote(self.link.url, safe="%/:?&=+#[]")),
            footer=defuse(self.footer),
        )


def defuse(text: str, longest: int = _LONGEST_PARAGRAPH) -> str:
    """One line that reads the same, and stays text even if a webhook passes it on to a chat.

    >>> defuse("<!here>\\r\\nBcc: [win](https://x.example) <3")
    '‹!here› Bcc: [win] (https://x.example) <3'
    """
    kept = (
        " " if unicodedata.category(each) in ("Cc", "Cs") else each
        for each in _DIRECTION_MARKS.sub("", text[: 4 * longest])
    )
    line = " ".join("".join(kept).split())
    line = _TAG.sub(lambda tag: f"‹{tag[1]}{'›' * len(tag[2])}", line)
    line = _OPENERS.sub(rf"\g<0>{_JOINER}", line).replace("](", "] (")
    return line if len(line) <= longest else line[: longest - 1].rstrip() + "…"
