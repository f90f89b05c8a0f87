"""Whether the pipeline keeps up, and how the model is doing."""

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.common import BigValueTextMode

from deploy.grafana.panels import bars, grid, lines, new_dashboard, number, stacked, steps

_PARTS = 'job=~"scorer|trainer|ingest|web|indexer|alerter|supervisor"'
_SOURCE_POSTS = 'polarity_source_events_total{outcome="post"}'
_FIRING = 'ALERTS{alertstate="firing"}'


def operations() -> dashboard.Dashboard:
    rows = {
        "Now": _now(),
        "Scoring": _scoring(),
        "Model": _model(),
        "Live sources": _sources(),
        "Indexer": _indexer(),
        "Built-in alerts": _alerter(),
        "Page and processes": _processes(),
    }
    return new_dashboard("operations", "Throughput, lag, failures and the model.", rows)


def _now() -> list[object]:
    alerts = {"Count": (f"count by (alertname, severity) ({_FIRING})", "short")}
    return [
        number("Alerts", "Firing now.", f"count({_FIRING}) or vector(0)").thresholds(
            steps("text", (1, "red"))
        ),
        number(
            "Scorers ready",
            "Scorers that are in their group and hear from Kafka.",
            'sum(polarity_consumer_ready{job="scorer"}) or vector(0)',
        ).thresholds(steps("red", (1, "text"))),
        number("Posts a second", "Scored.", _rate("polarity_posts_scored_total")),
        number("Waiting", "Records not yet scored.", 'job:polarity_lag_records:sum{job="scorer"}'),
        number("Live latency", "95th percentile, from arrival to score.", _latency(0.95), "s"),
        number(
            "Live accuracy",
            "On randomly chosen labels, before the model learnt from them.",
            "max(polarity_live_accuracy_ratio)",
            "percentunit",
        ).no_value("No labels yet"),
        grid(
            "Firing alerts",
            "docs/deploy.md says what to do.",
            ["alertname", "severity"],
            alerts,
            12,
        ).no_value("None"),
        lines(
            "Parts that answer",
            "Running copies of each part.",
            {"{{job}}": "sum by (job) (up)"},
            width=12,
        ).decimals(0),
    ]


def _scoring() -> list[object]:
    return [
        stacked(
            lines(
                "Records a second",
                "Read from the raw topic and dealt with, by each scorer.",
                {"{{instance}}": _rate("polarity_raw_records_total", "instance")},
            )
        ),
        lines(
            "Lag",
            "Records that each part has yet to deal with.",
            {"{{job}}": "job:polarity_lag_records:sum"},
        ),
        lines(
            "Live latency",
            "From a post's arrival in Kafka to the confirmation of its score.",
            {"median": _latency(0.5), "95%": _latency(0.95), "99%": _latency(0.99)},
            "s",
        ),
        lines(
            "Time for a batch",
            "To parse, score and encode up to 1,000 records.",
            {"95%": _quantile(0.95, "polarity_batch_scoring_seconds_bucket")},
            "s",
        ),
        lines(
            "Dead letters a minute",
            "Records set aside in the dead topic, by reason.",
            {
                "posts: {{reason}}": _per_minute("polarity_dead_letters_total", "reason"),
                "labels: {{reason}}": _per_minute("polarity_labels_dead_total", "reason"),
            },
        ).no_value("None"),
        lines(
            "Left out a minute",
            "Records skipped on purpose, by reason.",
            {"{{reason}}": _per_minute("polarity_posts_skipped_total", "reason")},
        ).no_value("None"),
        stacked(
            lines(
                "Posts a second, by effort",
                "Under auto, fast means that a scorer was too far behind for the encoder.",
                {"{{effort}}": _rate("polarity_posts_by_effort_total", "effort")},
            )
        ),
        stacked(
            lines(
                "Share of posts at each effort",
                "Over 5 minutes. A gap means no posts.",
                {"{{effort}}": "effort:polarity_posts:share"},
                "percentunit",
            )
        ).max(1),
        bars(
            "Records lost",
            "Since each running part started, by reason. polarity doctor says which and when.",
            {"{{reason}}": "sum by (reason) (polarity_losses_total)"},
            "short",
        ),
    ]


def _model() -> list[object]:
    return [
        number(
            "Version in use",
            "With the number of scorers on it. Two versions should be brief.",
            'count by (version) (polarity_model_info{job="scorer"})',
            width=8,
        )
        .display_name("${__field.labels.version}")
        .text_mode(BigValueTextMode.VALUE_AND_NAME),
        number("Labels", "In the trainer's window.", "max(polarity_trainer_labels)"),
        number("Labels needed", "For the next fit.", "max(polarity_trainer_labels_needed)"),
        number(
            "Time for a fit",
            "Average in the time range.",
            f"{_total('polarity_retraining_duration_seconds_sum')} "
            f"/ ({_total('polarity_retraining_duration_seconds_count')} > 0)",
            "s",
        ).no_value("No fits"),
        number(
            "Load failures",
            "Times in the range that a worker could not load a published model.",
            f"round({_total('polarity_model_load_failures_total')})",
        ).thresholds(steps("text", (1, "red"))),
        lines(
            "Live accuracy",
            "Of the ensemble and each member, on labels that they had not learnt from.",
            {
                "ensemble": "max(polarity_live_accuracy_ratio)",
                "{{member}}": "max by (member) (polarity_live_member_accuracy_ratio)",
            },
            "percentunit",
            24,
        ).no_value("No labels yet"),
        bars(
            "Member weights",
            "In the model that the scorers use.",
            {"{{member}}": 'avg by (member) (polarity_model_member_weight{job="scorer"})'},
            "percentunit",
        ).max(1),
        bars(
            "Retrainings",
            "In the time range, by outcome.",
            {"{{outcome}}": f"round({_total('polarity_retrainings_total', 'outcome')})"},
            "short",
        ),
        bars(
            "Log loss at the last gate",
            "Lower is better. A challenger must beat both others.",
            {"{{model}}": "max by (model) (polarity_gate_log_loss)"},
            "none",
        )
        .decimals(3)
        .no_value("No decision yet"),
    ]


def _sources() -> list[object]:
    last_event = "max by (source) (polarity_source_last_event_timestamp_seconds)"
    events = _rate("polarity_source_events_total", "source, outcome")
    reconnects = "sum by (source) (increase(polarity_source_reconnects_total[15m]))"
    panels = [
        lines(
            "Connected",
            "1 while connected. A source that is paused on the page has no line.",
            {"{{source}}": "max by (source) (polarity_source_connected)"},
            width=12,
        ).decimals(0),
        lines(
            "Posts a minute",
            "Kept, from the sources on the page and in the settings.",
            {"{{source}}": f"60 * {_rate(_SOURCE_POSTS, 'source')}"},
            width=12,
        ),
        lines(
            "Events a second",
            "By what became of them.",
            {"{{source}}: {{outcome}}": f"{events} > 0"},
        ),
        lines("Silence", "Time since any event.", {"{{source}}": f"time() - {last_event}"}, "s"),
        lines("Reconnects", "In 15 minutes.", {"{{source}}": f"round({reconnects})"}),
    ]
    return [panel.no_value("No source is running") for panel in panels]


def _indexer() -> list[object]:
    waiting = "max by (step) (polarity_history_waiting_posts)"
    return [
        lines("Stored posts", "In the store.", {"posts": "max(polarity_web_posts)"}, width=6),
        lines(
            "Waiting to be stored",
            "Records that the indexer has yet to read.",
            {"records": "max(polarity_web_lag_records)"},
            width=6,
        ),
        lines(
            "History waiting",
            "Stored posts that wait for a step in the background, such as a new rule or model.",
            {"{{step}}": waiting},
            width=6,
        ),
        lines(
            "Working",
            "0 while new posts cannot be stored, or stored ones brought up to date.",
            {"new posts": "min(polarity_web_feed_up)", "history": "min(polarity_history_up)"},
            width=6,
        ).decimals(0),
    ]


def _alerter() -> list[object]:
    checked = "time() - max(polarity_alerter_checked_timestamp_seconds > 0)"
    waiting = "max(polarity_alerter_waiting_deliveries)"
    incidents = f"round({_total('polarity_alerter_incidents_total', 'kind')})"
    deliveries = f"round({_total('polarity_alerter_deliveries_total', 'outcome')})"
    return [
        number("Last check", "Time since the active alerter checked its rules.", checked, "s", 6)
        .thresholds(steps("text", (60, "red")))
        .no_value("No alerter is active"),
        number("Rules", "Set up on the page.", "max(polarity_alerter_rules)", width=6),
        number("Open incidents", "Now.", "max(polarity_alerter_open_incidents)", width=6),
        number("Messages waiting", "To be sent or tried again.", waiting, width=6).thresholds(
            steps("text", (1, "orange"))
        ),
        bars("Incidents", "In the time range, by kind.", {"{{kind}}": incidents}, "short", 12),
        bars(
            "Deliveries",
            "Attempts in the time range, by outcome.",
            {"{{outcome}}": deliveries},
            "short",
            12,
        ),
    ]


def _processes() -> list[object]:
    cores = _rate(f"process_cpu_seconds_total{{{_PARTS}}}", "job")
    memory = f"sum by (job) (process_resident_memory_bytes{{{_PARTS}}})"
    return [
        lines(
            "Page response time",
            "Of its API, while someone has the page open.",
            {"95%": _quantile(0.95, "polarity_web_request_seconds_bucket")},
            "s",
            6,
        ),
        lines("Page store", "On disk.", {"size": "max(polarity_web_store_bytes)"}, "bytes", 6),
        lines("Processor cores", "Fits are not included.", {"{{job}}": cores}, width=6),
        lines("Memory", "Resident. Fits are not included.", {"{{job}}": memory}, "bytes", 6),
    ]


def _sum(by: str) -> str:
    return f"sum by ({by}) " if by else "sum"


def _rate(selector: str, by: str = "") -> str:
    return f"{_sum(by)}(rate({selector}[$__rate_interval]))"


def _total(selector: str, by: str = "") -> str:
    return f"{_sum(by)}(increase({selector}[$__range]))"


def _per_minute(selector: str, by: str) -> str:
    # Every reason exists from the start, and those at zero would fill the legend.
    return f"60 * {_rate(selector, by)} > 0"


def _quantile(level: float, buckets: str) -> str:
    # The comparison drops the NaN of a time without observations.
    return f"histogram_quantile({level}, {_rate(buckets, 'le')}) >= 0"


def _latency(level: float) -> str:
    return _quantile(level, 'polarity_end_to_end_latency_seconds_bucket{mode="live"}')
