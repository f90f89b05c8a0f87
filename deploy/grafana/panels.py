"""The few kinds of panel that both dashboards are made of. Widths are in 24ths."""

from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table
from grafana_foundation_sdk.builders import timeseries as series
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

PROMETHEUS = model.DataSourceRef(type_val="prometheus", uid="prometheus")

Queries = dict[str, str]
"""PromQL expressions, by the legend of each."""

_CLASS_COLORS = {
    "very_negative": "dark-red",
    "negative": "red",
    "neutral": "#8e8e9a",
    "positive": "blue",
    "very_positive": "dark-blue",
}


def new_dashboard(name: str, description: str, rows: dict[str, list[Any]]) -> dashboard.Dashboard:
    """A dashboard of panels under headings, with a link to the other one."""
    board = (
        dashboard.Dashboard(f"Polarity: {name}")
        .uid(f"polarity-{name}")
        .description(description)
        .tags(["polarity"])
        .readonly()
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("Dashboards")
            .type(model.DashboardLinkType.DASHBOARDS)
            .tags(["polarity"])
            .keep_time(True)
        )
    )
    # A change of model moves most figures, on either dashboard.
    model_began = first_seen("polarity_scoring_info", "version, effort")
    board.annotation(marks("Model", "Model {{version}} at {{effort}}", model_began, "purple"))
    ids = iter(range(1, 1000))
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return board


class _Marks(model.AnnotationQuery):
    """The SDK lacks the fields that Grafana's Prometheus source reads."""

    title_format = ""

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"titleFormat": self.title_format, "step": "1m"}

    def build(self) -> "_Marks":
        return self


def marks(name: str, title: str, expr: str, color: str) -> Any:
    """A mark on every chart wherever `expr` is above zero. `title` may name its labels."""
    annotation = _Marks(name, PROMETHEUS, icon_color=color, expr=expr)
    annotation.title_format = title
    return annotation


def first_seen(selector: str, by: str) -> str:
    """1 at the step in which a value of these labels comes into use."""
    seen = f"group by ({by}) (last_over_time({selector}[$__interval]"
    return f"{seen})) unless {seen} offset $__interval))"


def number(title: str, about: str, expr: str, unit: str = "short", width: int = 4) -> stat.Panel:
    """One figure, as of the end of the time range."""
    return (
        _common(stat.Panel(), title, about, unit, width, height=4)
        .targets([query.instant() for query in _queries({title: expr})])
        .reduce_options(_last_value())
        .graph_mode(look.BigValueGraphMode.NONE)
        .thresholds(steps("text"))
    )


def lines(
    title: str, about: str, queries: Queries, unit: str = "short", width: int = 8
) -> series.Panel:
    """Values over time. A gap stays a gap."""
    panel = (
        _common(series.Panel(), title, about, unit, width, height=8)
        .targets([query.range() for query in _queries(queries)])
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC_BY_NAME))
        .line_width(2)
        .axis_soft_min(0)
        .legend(common.VizLegendOptions().show_legend(True).placement(look.LegendPlacement.BOTTOM))
        .tooltip(
            common.VizTooltipOptions()
            .mode(look.TooltipDisplayMode.MULTI)
            .sort(look.SortOrder.DESCENDING)
        )
    )
    for ref_id, legend in zip(ascii_uppercase, queries, strict=False):
        if legend.startswith(("alert level", "usual")):
            dashes = model.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [8, 8]})
            panel.override_by_query(ref_id, [dashes])
    return panel


def stacked(panel: series.Panel) -> series.Panel:
    """Show the lines as the parts of a whole."""
    mode = common.StackingConfig().mode(look.StackingMode.NORMAL)
    return panel.stacking(mode).fill_opacity(50).line_width(1)


def by_class(panel: series.Panel) -> series.Panel:
    """Stack the classes, each in a colour that does not rely on telling red from green."""
    for name, color in _CLASS_COLORS.items():
        fixed = model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": color})
        panel.override_by_name(name, [fixed])
    return stacked(panel)


def bars(title: str, about: str, queries: Queries, unit: str, width: int = 8) -> bargauge.Panel:
    """One bar for each series, as of the end of the time range."""
    return (
        _common(bargauge.Panel(), title, about, unit, width, height=8)
        .targets([query.instant() for query in _queries(queries)])
        .reduce_options(_last_value())
        .orientation(look.VizOrientation.HORIZONTAL)
        .display_mode(look.BarGaugeDisplayMode.BASIC)
        .display_name("${__field.labels." + next(iter(queries)).strip("{}") + "}")
        .thresholds(steps("blue"))
        .min(0)
    )


def grid(
    title: str, about: str, labels: list[str], columns: dict[str, tuple[str, str]], width: int = 24
) -> table.Panel:
    """A row for each set of `labels`. `columns` gives each heading its expression and unit."""
    queries = _queries({heading: expr for heading, (expr, _) in columns.items()})
    # Grafana names a value column after its query only when there are several.
    fields = [f"Value #{ref_id}" for ref_id in ascii_uppercase] if len(columns) > 1 else ["Value"]
    names = {label: label.capitalize() for label in labels}
    names |= dict(zip(fields, columns, strict=False))
    order = {field: index for index, field in enumerate(names)}
    organize = {"excludeByName": {"Time": True}, "indexByName": order, "renameByName": names}
    panel = (
        _common(table.Panel(), title, about, "short", width, height=8)
        .targets([query.instant().format(PromQueryFormat.TABLE) for query in queries])
        .with_transformation(model.DataTransformerConfig("merge", options={}))
        .with_transformation(model.DataTransformerConfig("organize", options=organize))
    )
    for heading, (_, unit) in columns.items():
        panel.override_by_name(heading, [model.DynamicConfigValue("unit", unit)])
    return panel


def steps(base: str, *levels: tuple[float, str]) -> dashboard.ThresholdsConfig:
    """The colour of a value: `base`, then each colour from its level up."""
    return (
        dashboard.ThresholdsConfig()
        .mode(model.ThresholdsMode.ABSOLUTE)
        .steps([model.Threshold(None, base), *(model.Threshold(*level) for level in levels)])
    )


def _common(panel: Any, title: str, about: str, unit: str, width: int, height: int) -> Any:
    panel.title(title).description(about).datasource(PROMETHEUS)
    return panel.unit(unit).span(width).height(height)


def _queries(queries: Queries) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().datasource(PROMETHEUS).ref_id(ref_id).expr(expr).legend_format(name)
        for ref_id, (name, expr) in zip(ascii_uppercase, queries.items(), strict=False)
    ]


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])
