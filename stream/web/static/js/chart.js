// Volume by class, over net sentiment and negative share. Picking bars chooses a time.

import { go, state } from "./address.js";
import { fill, h } from "./dom.js";
import { count, iso, percent, plural, points, range, seconds, signed, words } from "./format.js";
import { colour } from "./theme.js";

const FONT = "11px Inter, system-ui, sans-serif";
const COUNT_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((n) => [n, 2 * n, 5 * n]);
const compact = new Intl.NumberFormat("en", { notation: "compact" });

const tip = h("div.tip", { hidden: true });
const spoken = h("span.unseen", { "aria-live": "polite" });
const canvases = h("div");

export const chart = h(
  "div.chart",
  {
    tabindex: 0,
    role: "application",
    "aria-label": "Posts over time. Arrow keys move between bars, and Enter lists a bar's posts.",
    onkeydown: onKey,
    onblur: () => pointAt(null),
  },
  canvases,
  tip,
  spoken,
);

let data = null;
let plots = [];
let pointed = null;

const edge = (index) => seconds(data.period.from) + index * data.period.step;
const barAt = (second) =>
  Math.min(data.bars.length - 1, Math.max(0, Math.floor((second - edge(0)) / data.period.step)));

export function drawChart(overview = data) {
  data = overview;
  if (!data || !chart.clientWidth) return;
  const times = data.bars.map((_, index) => edge(index + 0.5));
  // Null leaves a gap: no traffic must not look like neutral traffic.
  const column = (value) => data.bars.map((bar) => (bar.posts ? value(bar) : null));
  if (!plots.length) plots = [volumePlot(), moodPlot()];
  plots[0].setData([
    times,
    column((bar) => bar.posts),
    column((bar) => bar.negative + bar.neutral),
    column((bar) => bar.negative),
  ]);
  plots[1].setData([
    times,
    column((bar) => 100 * bar.net_sentiment),
    column((bar) => 100 * bar.negative_share),
  ]);
}

function volumePlot() {
  const paths = uPlot.paths.bars({ size: [0.78, 40] });
  return plot({
    height: 190,
    series: ["positive", "neutral", "negative"].map((name) => ({
      fill: colour(name),
      width: 0,
      paths,
      points: { show: false },
    })),
    range: (_, least, most) => [0, Math.max(4, most * 1.08)],
    x: { show: false },
    y: { incrs: COUNT_STEPS, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) },
  });
}

function moodPlot() {
  const alone = (values, i) => values[i] != null && values[i - 1] == null && values[i + 1] == null;
  const lonely = (u, series) => [...u.data[0].keys()].filter((i) => alone(u.data[series], i));
  return plot({
    height: 130,
    series: [
      ["accent", 2],
      ["negative", 1.25],
    ].map(([name, width]) => ({
      stroke: colour(name),
      width,
      points: { show: false, filter: lonely, size: 5, fill: colour(name) },
    })),
    range: (_, least, most) => [least < -50 ? -100 : -50, most > 50 ? 100 : 50],
    x: { size: 30, space: 70, values: timeTicks, grid: { show: false } },
    y: { incrs: [50, 100], space: 24, values: (_, ticks) => ticks.map((tick) => signed(tick)) },
  });
}

function plot({ height, series, range, x, y }) {
  const grid = { stroke: colour("line"), width: 1 };
  const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false }, grid };
  const shade = colour("accent-wash");
  const options = {
    width: chart.clientWidth,
    height,
    padding: [12, 14, x.show === false ? 10 : 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false, dist: 6 },
      sync: { key: "time", filters: { pub: (type) => type === "mousemove" } },
    },
    scales: { x: { range: () => [edge(0), edge(data.bars.length)] }, y: { range } },
    axes: [
      { ...axis, ...x },
      { ...axis, size: 44, ...y },
    ],
    series: [{}, ...series],
    hooks: { drawClear: [(u) => shadeChosen(u, shade)], setSelect: [onDrag] },
  };
  const made = new uPlot(options, null, canvases);
  const under = (event) =>
    barAt(made.posToVal(event.clientX - made.over.getBoundingClientRect().left, "x"));
  made.over.addEventListener("pointermove", (event) => pointAt(under(event)));
  made.over.addEventListener("pointerleave", () => pointAt(null));
  made.over.addEventListener("click", (event) => choose(under(event), under(event)));
  return made;
}

function timeTicks(_, ticks, axis, space, step) {
  return ticks.map((tick) => {
    const date = new Date(tick * 1000);
    if (step >= 28 * 86400) return date.toLocaleDateString([], { year: "numeric", month: "short" });
    const midnight = !date.getHours() && !date.getMinutes() && !date.getSeconds();
    if (midnight) return date.toLocaleDateString([], { month: "short", day: "numeric" });
    return date.toLocaleTimeString([], {
      timeStyle: step < 60 ? "medium" : "short",
      hourCycle: "h23",
    });
  });
}

function shadeChosen({ ctx, bbox, valToPos }, shade) {
  if (!state.from || !state.to) return;
  const [left, right] = [state.from, state.to].map((time) =>
    Math.min(bbox.left + bbox.width, Math.max(bbox.left, valToPos(seconds(time), "x", true))),
  );
  ctx.save();
  ctx.fillStyle = shade;
  ctx.fillRect(left, 0, right - left, bbox.top + bbox.height);
  ctx.restore();
}

function onDrag(u) {
  const { left, width } = u.select;
  if (width) choose(barAt(u.posToVal(left, "x")), barAt(u.posToVal(left + width, "x")));
  u.setSelect({ width: 0, height: 0 }, false);
}

function choose(first, last) {
  const [from, to] = [iso(edge(first)), iso(edge(last + 1))];
  const again = from === state.from && to === state.to;
  go(again ? { from: "", to: "" } : { from, to });
}

function pointAt(index) {
  pointed = index;
  const bar = data?.bars[index];
  tip.hidden = !bar;
  if (!bar) return plots.forEach((each) => each.setCursor({ left: -10, top: -10 }));
  const row = (tone, name, value) => h("div", h(`span.key.${tone}`, name), h("b", value));
  fill(
    tip,
    h("strong", range(bar.from, iso(edge(index + 1)))),
    bar.posts
      ? [
          ["positive", "neutral", "negative"].map((name) =>
            row(name, words(name), count(bar[name])),
          ),
          row("accent.stroke", "Net sentiment", points(bar.net_sentiment)),
          row("negative.stroke", "Negative share", percent(bar.negative_share)),
        ]
      : h("div", "No data"),
  );
  const left = plots[0].over.offsetLeft + plots[0].valToPos(edge(index + 0.5), "x");
  const beside = left > chart.clientWidth / 2 ? left - tip.offsetWidth - 16 : left + 16;
  tip.style.left = `${Math.max(0, Math.min(beside, chart.clientWidth - tip.offsetWidth))}px`;
}

function onKey(event) {
  if (!plots.length) return;
  const last = data.bars.length - 1;
  // The first key goes to the bar with the most negative posts.
  const worst = data.bars.reduce(
    (at, bar, i) => (bar.negative >= data.bars[at].negative ? i : at),
    0,
  );
  const move = (by) => (pointed == null ? worst : Math.min(last, Math.max(0, pointed + by)));
  const index = { ArrowLeft: move(-1), ArrowRight: move(1), Home: 0, End: last, Enter: move(0) }[
    event.key
  ];
  if (index === undefined) return;
  event.preventDefault();
  pointAt(index);
  for (const each of plots) each.setCursor({ left: each.valToPos(edge(index + 0.5), "x"), top: 1 });
  const bar = data.bars[index];
  spoken.textContent = `${tip.firstChild.textContent}: ${plural(bar.posts, "post")}, ${bar.negative} negative`;
  if (event.key === "Enter") choose(index, index);
}

function rebuild() {
  for (const each of plots.splice(0)) each.destroy();
  drawChart();
}

new ResizeObserver(
  () => plots[0]?.width !== chart.clientWidth && requestAnimationFrame(rebuild),
).observe(chart);
addEventListener("themechange", rebuild);
document.fonts.load(FONT).then(rebuild);
