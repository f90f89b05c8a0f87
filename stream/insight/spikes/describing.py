"""How an incident points to its posts."""

from datetime import UTC, datetime

from stream.store.posts import PostQuery

POSTS_KEPT, THEMES_KEPT = 8, 3


def page_filter(query: PostQuery) -> dict[str, str]:
    """The query as the page's address has it."""
    given = {
        "brand": query.brand,
        "from": iso_time(query.start),
        "to": iso_time(query.end),
        "label": query.side,
        "theme": query.theme,
        "q": query.search,
        "source": query.source,
    }
    return {name: value for name, value in given.items() if value}


def iso_time(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%SZ}"
