"""A defused message as each service shows it, in elements that the service does not parse."""

import re
from collections.abc import Callable
from html import escape
from typing import Any

from stream.notify.message import Message, Tone

Json = dict[str, Any]

_SLACK_MARKS: dict[Tone, str] = {"failure": "🔴", "warning": "🟠", "success": "🟢", "info": "🔵"}
_CARD_COLORS: dict[Tone, str] = {
    "failure": "Attention",
    "warning": "Warning",
    "success": "Good",
    "info": "Default",
}
_MAIL_COLORS: dict[Tone, str] = {
    "failure": "#c2362b",
    "warning": "#b26a00",
    "success": "#1d7a46",
    "info": "#2b5fd9",
}
_LONGEST_SLACK_HEADER = 150
_MARKDOWN = re.compile(r"[\\`*_~\[\]|#>$]")


def plain_text(message: Message, escaped: Callable[[str], str] = str) -> str:
    """All but the title."""
    parts = [
        *map(escaped, message.paragraphs),
        "\n".join(escaped(f"{label}: {value}") for label, value in message.facts),
        escaped(f"{message.quotes_heading}:") if message.quotes else "",
        *(escaped(f"“{text}”\n— {byline}") for text, byline in message.quotes),
        f"{escaped(message.link.label)}: {message.link.url}" if message.link else "",
        escaped(message.footer),
    ]
    return "\n\n".join(filter(None, parts))


def markdown(message: Message) -> str:
    """With the title. A chat that reads Markdown also reads any @name as a mention."""

    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text).replace("@", "@\N{WORD JOINER}")

    return f"#### {escaped(message.title)}\n\n{plain_text(message, escaped)}"


def slack_blocks(message: Message) -> Json:
    """Block Kit. Slack parses nothing in `plain_text`, or in the `text` elements of rich text."""

    def plain(text: str) -> Json:
        return {"type": "plain_text", "text": text, "emoji": False}

    def rich(kind: str, *elements: Json) -> Json:
        return {"type": "rich_text", "elements": [{"type": kind, "elements": list(elements)}]}

    def run(text: str, **style: bool) -> Json:
        return {"type": "text", "text": text} | ({"style": style} if style else {})

    header = f"{_SLACK_MARKS[message.tone]} {message.title}"[: _LONGEST_SLACK_HEADER - 1]
    blocks: list[Json] = [{"type": "header", "text": plain(header)}]
    blocks += [rich("rich_text_section", run(each)) for each in message.paragraphs]
    if message.facts:
        facts: list[Json] = []
        for label, value in message.facts:
            facts += [run(f"{label}: ", bold=True), run(value), run("\n")]
        blocks.append(rich("rich_text_section", *facts[:-1]))
    if message.quotes:
        blocks.append(rich("rich_text_section", run(message.quotes_heading, bold=True)))
    for text, byline in message.quotes:
        blocks.append(rich("rich_text_quote", run(f"{text}\n"), run(byline, italic=True)))
    if message.link:
        # A button would need an app that answers Slack's call when it is pressed.
        link = run(message.link.label, bold=True) | {"type": "link", "url": message.link.url}
        blocks.append(rich("rich_text_section", link))
    if message.footer:
        blocks.append({"type": "context", "elements": [plain(message.footer)]})
    return {
        "text": escape(message.title, quote=False),  # What a phone's notification shows.
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def teams_card(message: Message) -> Json:
    """An Adaptive Card. Teams reads Markdown in a TextBlock or a FactSet, but not in a TextRun."""

    def run(text: str, **style: object) -> Json:
        return {"type": "TextRun", "text": text, **style}

    def line(*runs: Json, spacing: str = "Default") -> Json:
        return {"type": "RichTextBlock", "inlines": list(runs), "spacing": spacing}

    color = _CARD_COLORS[message.tone]
    body = [line(run(message.title, size="Large", weight="Bolder", color=color))]
    body += [line(run(each)) for each in message.paragraphs]
    for at, (label, value) in enumerate(message.facts):
        runs = run(f"{label}: ", weight="Bolder"), run(value)
        body.append(line(*runs, spacing="None" if at else "Default"))
    if message.quotes:
        body.append(line(run(message.quotes_heading, weight="Bolder"), spacing="Medium"))
    for text, byline in message.quotes:
        items = [line(run(text)), line(run(byline, size="Small", isSubtle=True), spacing="None")]
        body.append({"type": "Container", "style": "emphasis", "spacing": "Small", "items": items})
    if message.footer:
        body.append(line(run(message.footer, size="Small", isSubtle=True)))
    links = [message.link] if message.link else []
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": body,
        "actions": [{"type": "Action.OpenUrl", "title": label, "url": url} for label, url in links],
        "msteams": {"width": "Full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment | {"contentUrl": None}]}


def mail_html(message: Message) -> str:
    """Styles are inline, since mail programs drop style sheets. It loads nothing."""
    color, small = _MAIL_COLORS[message.tone], "font-size:13px;color:#667085"
    parts = [f'<h2 style="margin:0 0 12px;font-size:20px;line-height:1.3">{_e(message.title)}</h2>']
    parts += [f'<p style="margin:0 0 12px">{_e(each)}</p>' for each in message.paragraphs]
    if message.facts:
        facts = "<br>".join(f"<b>{_e(label)}:</b> {_e(value)}" for label, value in message.facts)
        parts.append(f'<p style="margin:0 0 12px">{facts}</p>')
    if message.quotes:
        heading = _e(message.quotes_heading)
        parts.append(f'<h3 style="margin:20px 0 8px;font-size:15px">{heading}</h3>')
    parts += [
        '<blockquote style="margin:0 0 12px;padding:0 0 0 12px;border-left:3px solid #d0d5dd">'
        f'<span dir="auto">{_e(text)}</span><br><span style="{small}">{_e(byline)}</span>'
        "</blockquote>"
        for text, byline in message.quotes
    ]
    if message.link:
        parts.append(
            f'<p style="margin:20px 0"><a href="{escape(message.link.url)}" style="display:'
            "inline-block;padding:9px 16px;border-radius:6px;background:#2b5fd9;color:#ffffff;"
            f'font-weight:600;text-decoration:none">{_e(message.link.label)}</a></p>'
        )
        # Apprise makes the plain-text part from this HTML, and drops every `href`.
        parts.append(f'<p style="margin:0 0 8px;{small}">{_e(message.link.url)}</p>')
    if message.footer:
        parts.append(f'<p style="margin:0;{small}">{_e(message.footer)}</p>')
    return (
        '<html><body><div style="max-width:600px;padding:16px 0;overflow-wrap:anywhere;'
        f'border-top:4px solid {color};font:15px/1.5 Segoe UI,Helvetica,Arial,sans-serif">'
        f"{''.join(parts)}</div></body></html>"
    )


def _e(text: str) -> str:
    return escape(text, quote=False)
