// The first view: figures for a brand and period, the chart, and the posts behind it.

import { follow, go, link, state } from "./address.js";
import { loader } from "./api.js";
import { chart, drawChart } from "./chart.js";
import { fill, h } from "./dom.js";
import { showFilters, zoomIn } from "./filters.js";
import {
  NONE,
  count,
  duration,
  moment,
  percent,
  points,
  range,
  seconds,
  signed,
} from "./format.js";
import * as list from "./list.js";
import { card, empty, failed, figure, loading, meter, table } from "./widgets.js";

const PEEK_PX = 220;

const figures = h("div.figures", loading(2));
const span = h("span");
const absence = h("div", loading(7));
const hint = h("p.note.chart-hint");
const brands = h("div", loading());
const brandCard = card("Brands", "Change on the period before", brands);
const legend = h(
  "div.legend",
  h("span.key.positive", "Positive"),
  h("span.key.neutral", "Neutral"),
  h("span.key.negative", "Negative"),
  h("span.key.accent.stroke", "Net sentiment"),
  h("span.key.negative.stroke", "Negative share, %"),
);
const plot = h("div", { hidden: true }, chart, h("div.chart-foot", legend, hint));

const details = h("div.columns", list.postCard, h("div.stack.aside", list.termCard, brandCard));

export const element = h(
  "div.stack",
  figures,
  card("Volume and sentiment", span, absence, plot),
  details,
);

export const title = (status) => state.brand || (status.brands.length ? "All brands" : "All posts");

const ask = loader("overview", show, (error) => {
  plot.hidden = true;
  fill(figures);
  fill(brands);
  fill(
    absence,
    failed(error, () => ask(scope())),
  );
});
const scope = () => ({ brand: state.brand, period: state.period });

export function load(changed) {
  if (changed.some((name) => ["view", "brand", "period"].includes(name))) ask(scope());
  else drawChart();
  if (changed.some((name) => name !== "post")) list.load();
  if (state.from && changed.includes("from") && !changed.includes("view")) revealDetails();
}

/** On a short screen, picking a bar would otherwise seem to do nothing. */
function revealDetails() {
  const hidden = details.getBoundingClientRect().top + PEEK_PX - innerHeight;
  if (hidden > 0) scrollBy(0, hidden);
}

export function refresh() {
  ask(scope(), { quiet: true });
  list.refresh();
}

export const keys = () => ({
  ...list.keys(),
  c: () => chart.focus(),
  z: zoomIn,
  Escape: () => go({ from: "", to: "" }),
});

function show(overview) {
  const { period, current, stored } = overview;
  showFilters({ period: period.name });
  fill(figures, headline(overview));
  fill(span, range(period.from, period.to));
  plot.hidden = !current.posts;
  fill(absence, !current.posts && nothing(overview));
  const older = stored && seconds(stored.from) < seconds(period.from);
  fill(
    hint,
    `Each bar is ${duration(period.step)}. Click or drag to read the posts. `,
    older && showAll(`Older posts go back to ${moment(stored.from)}`),
  );
  drawChart(overview);
  fill(brands, brandTable(overview.brands));
}

function showAll(text) {
  const changes = { period: "all", from: "", to: "" };
  return h("a", { href: link(changes), onclick: follow(changes), "data-key": "all" }, text);
}

function nothing({ stored, period }) {
  if (!stored) {
    return empty(
      "No posts yet",
      [
        "Start ",
        h("code", "polarity scorer"),
        ", then send it posts with ",
        h("code", "polarity replay"),
      ],
      [" or ", h("code", "polarity ingest bluesky"), ". They appear here within seconds."],
    );
  }
  return empty(
    "No data in this period",
    `The stored posts cover ${range(stored.from, stored.to)}. `,
    period.name !== "all" && showAll("Show all"),
  );
}

function headline({ current, previous, brands }) {
  const foot = (name, good) => {
    if (!current.posts) return "No data";
    if (!previous.posts) return "No data in the period before";
    const text = name === "posts" ? "%" : " pts";
    return [change(current, previous, name, good, text), " on the period before"];
  };
  const leader = brands[0]?.current.posts ? brands[0] : null;
  return [
    figure("Posts", count(current.posts), foot("posts", 0)),
    figure("Net sentiment", points(current.net_sentiment, 1), foot("net_sentiment", +1)),
    figure("Negative share", percent(current.negative_share, 1), foot("negative_share", -1)),
    state.brand
      ? figure("Share of voice", percent(current.share_of_voice, 1), foot("share_of_voice", 0))
      : brands.length > 0 &&
        figure(
          "Top share of voice",
          percent(leader?.current.share_of_voice, 1),
          leader?.name ?? "No data",
        ),
  ];
}

/** `good` is +1 where a rise is welcome, -1 where it is not, and 0 where it is neither. */
function change(current, previous, name, good, unit = "") {
  if (!current.posts || !previous.posts) return null;
  const [now, before] = [current[name], previous[name]];
  const size = 100 * (name === "posts" ? now / before - 1 : now - before);
  const shown = signed(size, unit ? 1 : 0);
  const tone = !good || Number(shown) === 0 ? "neutral" : size * good > 0 ? "positive" : "negative";
  return h(`span.change.${tone}`, shown, unit);
}

function brandTable(rows) {
  if (!rows.length) {
    return empty(
      "No brands yet",
      "Add ",
      h("code", "[[brands]]"),
      " to the settings file to compare them.",
    );
  }
  const cells = ({ name, current, previous }) => {
    const changes = { brand: name === state.brand ? "" : name };
    const attributes = {
      href: link(changes),
      onclick: follow(changes),
      "aria-current": name === state.brand && "true",
      "data-key": name,
    };
    const pair = (value, below) => [value, h("small", below)];
    return [
      [h("a.brand-name", attributes, name), meter(current.share_of_voice)],
      pair(
        current.posts ? percent(current.share_of_voice) : NONE,
        current.posts ? count(current.posts) : "No data",
      ),
      pair(points(current.net_sentiment), change(current, previous, "net_sentiment", +1)),
      pair(percent(current.negative_share), change(current, previous, "negative_share", -1)),
    ];
  };
  const numeric = ["Voice", "Net", "Negative"];
  return h("div.brands", table(["Brand", ...numeric], rows.map(cells), numeric));
}
