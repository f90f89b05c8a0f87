"""What the page is asked, and the counts in its answers that both stores must agree on."""

from collections import Counter

from benchmarks.month_of_posts import SPIKE_SECONDS, post_id
from benchmarks.stores.folder import THEMES
from stream.insight.figures import RECENT, recent_period
from stream.services.web.filters import iso_time

_SIDES = ("posts", "negative", "neutral", "positive")
_MOST_COUNTED = 10_000


def period(name, month):
    """The page's period of this name as it stood at the month's end, however long ago that is."""
    recent = recent_period(name, month.end)
    return {"from": iso_time(recent.start), "to": iso_time(recent.end)}


def requests(month):
    """By name, each route with its parameters. The period is 30 days unless another is named."""
    mentions = Counter(brand.name for tweet in month.tweets for brand in tweet.brands)
    (common, _), *_, (rare, _) = mentions.most_common()
    theme, one = next(iter(THEMES)), {"id": post_id(1)}
    spike = {"from": iso_time(month.end - SPIKE_SECONDS), "to": iso_time(month.end + 1)}
    selections = {
        "common brand": {"brand": common},
        "rare brand": {"brand": rare},
        "source": {"source": "x"},
        "language": {"lang": "es"},
        "theme": {"theme": theme},
        "author of a tenth": {"author": "loud"},
        "common word": {"q": "the"},
        "rare word": {"q": "zebra"},
        "prefix": {"q": "delay*"},
        "NEAR": {"q": "flight NEAR/3 delay*"},
    }
    choices = selections | {
        "everything": {},
        "the spike, negative": {**spike, "label": "negative"},
        "by reach": {"order": "reach"},
        "folded": {"fold": 1},
        "assigned": {"status": "assigned"},
        "defined only": {"suggested": 0},
    }
    variants = {
        "overview": selections,
        "posts": [
            *("everything", "common brand", "source", "language", "the spike, negative"),
            *("common word", "rare word", "prefix", "NEAR", "assigned", "by reach", "folded"),
            *("folded + by reach", "folded + common brand", "folded + common word"),
        ],
        "authors": ["everything", "by reach", "common brand", "common word"],
        "terms": ["everything", "common brand", "the spike, negative"],
        # No two of those that suggest themes have the same filter, or they would share a sample.
        "themes": ["everything", "defined only", "source"],
        "theme-changes": ["language"],
        "languages": ["everything"],
        "review": ["everything", "rare brand"],
        "report.html": ["common brand"],
        "posts.csv": ["rare word"],
        "posts.xlsx": ["rare word"],
    }
    asked = {f"overview: {name}": ("overview", period(name, month)) for name in RECENT}
    asked["overview: all"] = "overview", {"period": "all"}
    for route, names in variants.items():
        for name in names:
            parameters = period("30d", month)
            for choice in name.split(" + "):
                parameters |= choices[choice]
            asked[f"{route}: {name.replace(' + ', ', ')}"] = route, parameters
    asked["theme-marks/wanted"] = "theme-marks/wanted", period("30d", month) | {"theme": theme}
    plain = ("status", "facets", "inbox", "mutes", "missed-tags")
    return asked | {x: (x, {}) for x in plain} | {x: (x, one) for x in ("post", "handling")}


def is_remembered(route, parameters):
    """Whether the page keeps the sample behind this answer, so that a repeat would be too quick."""
    sampling = route in ("themes", "theme-changes", "report.html", "missed-tags")
    return sampling and "suggested" not in parameters


def counts_in(route, answer):
    """By name, the counts of posts that are exact. Those from a sample differ by chance."""
    match route:
        case "overview":
            rows = {"all": answer["current"]}
            rows |= {bar["from"]: bar for bar in answer["bars"]}
            rows |= {f"brand {row['name']}": row["current"] for row in answer["brands"]}
        case "languages":
            rows = {row["lang"]: row for row in answer["languages"]}
        case "themes":
            rows = {row["name"]: row for row in answer["themes"] if not row["suggested"]}
        case "authors":
            return {row["author"]: row["posts"] for row in answer["authors"][:1]}
        case "posts":
            return {"total": min(answer["total"], _MOST_COUNTED), "listed": len(answer["posts"])}
        case "status":
            return {"posts": answer["posts"]}
        case _:
            return {}
    return {f"{name}, {x}": row[x] for name, row in rows.items() for x in _SIDES if row.get(x)}
