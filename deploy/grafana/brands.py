"""What people say about each brand."""

from grafana_foundation_sdk.builders import common, dashboard
from grafana_foundation_sdk.models import dashboard as model

from deploy.grafana.panels import (
    PROMETHEUS,
    bars,
    by_class,
    first_seen,
    grid,
    lines,
    marks,
    new_dashboard,
    number,
    stacked,
    steps,
)

# Grafana escapes a multi-value variable as a regular expression inside a string, but only in this
# plain form: a format such as ${brand:regex} would let a name break the query.
_BRAND = 'brand=~"$brand"'
_MODE = 'mode=~"$mode"'
_NEGATIVE = 'label=~".*negative"'
_POSITIVE = 'label=~".*positive"'

_RANGE = "[$__range]"
_PREVIOUS_RANGE = "[$__range] offset $__range"
_WINDOW = "[$window]"


def brands() -> dashboard.Dashboard:
    rows = {"In the time range": _totals(), "Over time": _trends(), "Alerts": _spikes()}
    return (
        new_dashboard("brands", "Volume and sentiment for each brand.", rows)
        .annotation(marks("Brand rule", "New rule for {{brand}}", _rule_began(), "blue"))
        .annotation(marks("Lower effort", "Some posts scored at fast", _lower_effort(), "yellow"))
        .annotation(marks("Backlog", "Older posts on {{brand}} scored", _backlog(), "orange"))
        .with_variable(_choice("brand", "Brand", "polarity_brand_mentions_total"))
        .with_variable(_choice("mode", "Live or replay", "polarity_posts_scored_total"))
        .with_variable(
            dashboard.IntervalVariable("window")
            .label("Averaged over")
            .values("1m,5m,15m,1h,6h,1d")
            .current(model.VariableOption(selected=True, text="5m", value="5m"))
        )
    )


def _rule_began() -> str:
    return first_seen(f"polarity_brand_info{{{_BRAND}}}", "brand, rule")


def _lower_effort() -> str:
    # One scrape more than the step, so that no rise falls between two steps.
    at_fast = 'increase(polarity_posts_by_effort_total{effort="fast"}[$__rate_interval])'
    return f'sum({at_fast} and on (instance) polarity_scoring_info{{effort="full"}})'


def _backlog() -> str:
    late = f"polarity_brand_backlog_end_timestamp_seconds{{{_BRAND}}}"
    seen = f"max by (brand) (max_over_time({late}[$__interval]"
    return f"{seen})) unless {seen})) == {seen} offset $__interval))"


def _totals() -> list[object]:
    net = "Positive less negative probability for each mention, from -100% to 100%."
    columns = {
        "Mentions": (f"round({_mentions(_RANGE)})", "short"),
        "Share of voice": (_share_of_voice(_RANGE), "percentunit"),
        "Net sentiment": (_net(_RANGE), "percentunit"),
        "Net sentiment before": (_net(_PREVIOUS_RANGE), "percentunit"),
        "Negative": (_negative_share(_RANGE), "percentunit"),
        "Negative before": (_negative_share(_PREVIOUS_RANGE), "percentunit"),
    }
    return [
        number("Mentions", "Of the chosen brands.", f"round({_mentions(_RANGE, by='')})", width=6),
        number("Net sentiment", net, _net(_RANGE, by=""), "percentunit", 6).decimals(0),
        number(
            "Negative",
            "Share of the mentions that are labelled negative.",
            _negative_share(_RANGE, by=""),
            "percentunit",
            6,
        ).decimals(0),
        number(
            "Brands with an alert",
            "Brands for which a spike or surge alert is firing.",
            f'count(count by (brand) (ALERTS{{alertstate="firing", {_BRAND}}})) or vector(0)',
            width=6,
        ).thresholds(steps("text", (1, "red"))),
        grid(
            "Brands",
            '"Before" is the period of the same length that ends where this one starts.',
            ["brand"],
            columns,
        )
        .decimals(0)
        .sort_by([common.TableSortByFieldState().display_name("Mentions").desc(True)]),
    ]


def _trends() -> list[object]:
    per_minute = f"60 * sum by (label) (rate({{}}{_WINDOW}))".format
    return [
        lines(
            "Net sentiment",
            "From summed probabilities. A gap means no posts.",
            {"{{brand}}": _net(_WINDOW)},
            "percentunit",
            12,
        ).axis_centered_zero(True),
        lines(
            "Negative share",
            "Share of the mentions that are labelled negative. A gap means no posts.",
            {"{{brand}}": _negative_share(_WINDOW)},
            "percentunit",
            12,
        ),
        by_class(
            lines(
                "Mentions a minute",
                "Of the chosen brands, by each brand's own label.",
                {"{{label}}": per_minute(f"polarity_brand_mentions_total{{{_BRAND}, {_MODE}}}")},
            )
        ),
        stacked(
            lines(
                "Share of voice",
                "Each brand's part of the mentions of all brands, chosen or not.",
                {"{{brand}}": _share_of_voice(_WINDOW)},
                "percentunit",
            )
        ).max(1),
        by_class(
            lines(
                "All posts a minute",
                "Every scored post, whether or not it names a brand.",
                {"{{label}}": per_minute(f"polarity_posts_scored_total{{{_MODE}}}")},
            )
        ),
    ]


def _spikes() -> list[object]:
    def recorded(figure: str, window: str) -> str:
        return f'brand_window:polarity_negative_share:{figure}{{{_BRAND}, window="{window}"}}'

    shares = [
        lines(
            f"Live negative share over {name}",
            "What the spike rules compare. A new brand's usual share is assumed. After a change of "
            "model or rule there is none, until it has been learnt again.",
            {
                "{{brand}}": recorded("ratio", window),
                "usual for {{brand}}": recorded("expected", window),
            },
            "percentunit",
        )
        for window, name in {"15m": "15 minutes", "6h": "6 hours"}.items()
    ]
    surprise = lines(
        "How unusual",
        "Standard deviations over the usual share, in 15 minutes. Alerts also need volume.",
        {"{{brand}}": recorded("z", "15m"), "alert level": "polarity_threshold:spike_z"},
    )
    volume = f'brand_window:polarity_volume:{{}}{{{{{_BRAND}, window="15m"}}}}'.format
    surge = lines(
        "Live posts in 15 minutes",
        "What the surge rule compares. A backlog is left out.",
        {"{{brand}}": volume("increase"), "usual for {{brand}}": volume("expected")},
        width=12,
    )
    learnt = bars(
        "Posts in the baseline",
        "Under the present model and rule. No spike is reported while a brand is relearning: "
        "see baseline_posts in thresholds.yml.",
        {"{{brand}}": f'round(brand_window:polarity_mentions:baseline{{{_BRAND}, window="15m"}})'},
        "short",
        12,
    ).no_value("Learning")
    return [*shares, surprise, surge, learnt]


def _choice(label: str, title: str, metric: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(title)
        .datasource(PROMETHEUS)
        .query(f"label_values({metric}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_CASE_INSENSITIVE_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .allow_custom_value(False)
        .current(model.VariableOption(selected=True, text="All", value="$__all"))
    )


def _increase(metric: str, span: str, by: str, *matchers: str) -> str:
    selector = f"polarity_brand_{metric}_total{{{', '.join([_MODE, *matchers])}}}"
    return f"sum{f' by ({by}) ' if by else ''}(increase({selector}{span}))"


def _mentions(span: str, by: str = "brand") -> str:
    return _increase("mentions", span, by, _BRAND)


# Each ratio drops an empty denominator, so that no traffic shows as no data and not as neutral.
def _negative_share(span: str, by: str = "brand") -> str:
    return f"{_increase('mentions', span, by, _BRAND, _NEGATIVE)} / ({_mentions(span, by)} > 0)"


def _net(span: str, by: str = "brand") -> str:
    positive = _increase("probability", span, by, _BRAND, _POSITIVE)
    negative = _increase("probability", span, by, _BRAND, _NEGATIVE)
    return f"({positive} - {negative}) / ({_increase('probability', span, by, _BRAND)} > 0)"


def _share_of_voice(span: str) -> str:
    return f"{_mentions(span)} / on () group_left () ({_increase('mentions', span, '')} > 0)"
