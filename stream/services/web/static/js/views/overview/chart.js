// The chart, with its tip and its keys. Picking bars chooses a time.

import { count, iso, percent, plural, points, range, words } from "../../format.js";
import { useAddress, WHOLE_PERIOD } from "../../hooks/address.js";
import { useKeys } from "../../hooks/keys.js";
import { useLatest, useOnChange } from "../../hooks/lifecycle.js";
import { useTheme } from "../../hooks/theme.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { edge, FONT, Plots } from "./plots.js";

/** @import { Bar, Overview } from "../../types/figures.js" */
/** @import { Scene } from "./plots.js" */

const TIP_GAP_PX = 16;

/** @param {{overview: Overview}} props */
export function Chart({ overview }) {
  const { address, go } = useAddress();
  const [pointed, setPointed] = useState(/** @type {number | null} */ (null));
  const [spoken, setSpoken] = useState("");
  const chart = useRef(/** @type {HTMLElement | null} */ (null));
  const tip = useRef(/** @type {HTMLElement | null} */ (null));
  const { canvases, plots } = usePlots({ overview, chosen: address, onPoint, onPick });
  useKeys({ c: () => chart.current?.focus() });

  const timeOf = (/** @type {number} */ bar) => iso(edge(overview, bar));
  const spanOf = (/** @type {number} */ bar) => range(timeOf(bar), timeOf(bar + 1));

  /** @param {number | null} bar */
  function onPoint(bar) {
    setPointed(bar);
    if (bar === null) plots.current?.moveCursor(null);
  }

  /** @param {number} first @param {number} last */
  function onPick(first, last) {
    const [from, to] = [timeOf(first), timeOf(last + 1)];
    go(from === address.from && to === address.to ? WHOLE_PERIOD : { from, to });
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const index = barAfterKey(event.key, overview.bars, pointed);
    const bar = overview.bars[index ?? -1];
    if (index === undefined || !bar) return;
    event.preventDefault();
    setPointed(index);
    plots.current?.moveCursor(index);
    setSpoken(`${spanOf(index)}: ${plural(bar.posts, "post")}, ${bar.negative} negative`);
    if (event.key === "Enter") onPick(index, index);
  }

  // Where the tip fits depends on its width, which is known only once it is drawn.
  useOnChange(pointed, () => {
    if (pointed === null || !tip.current || !chart.current || !plots.current) return;
    const [room, width] = [chart.current.clientWidth, tip.current.offsetWidth];
    const middle = plots.current.offsetOf(pointed);
    const beside = middle > room / 2 ? middle - width - TIP_GAP_PX : middle + TIP_GAP_PX;
    tip.current.style.left = `${Math.max(0, Math.min(beside, room - width))}px`;
  });

  const bar = overview.bars[pointed ?? -1];
  return html`
    <div
      class="chart"
      ref=${chart}
      tabindex="0"
      role="application"
      aria-label="Posts over time. Arrow keys move between bars, and Enter lists a bar's posts."
      onKeyDown=${onKeyDown}
      onBlur=${() => onPoint(null)}
    >
      <div ref=${canvases} />
      <div class="tip" ref=${tip} hidden=${!bar}>
        ${bar && pointed !== null && html`<${BarFigures} bar=${bar} span=${spanOf(pointed)} />`}
      </div>
      <span class="unseen" aria-live="polite">${spoken}</span>
    </div>
  `;
}

/** @param {{bar: Bar, span: string}} props */
function BarFigures({ bar, span }) {
  const sides = /** @type {const} */ (["positive", "neutral", "negative"]);
  const rows = [
    ...sides.map((side) => [side, words(side), count(bar[side])]),
    ["accent stroke", "Net sentiment", points(bar.net_sentiment)],
    ["negative stroke", "Negative share", percent(bar.negative_share)],
  ].map(
    ([tone, name, value]) =>
      html`<div><span class="key ${tone}">${name}</span><b>${value}</b></div>`,
  );
  return html`<strong>${span}</strong>${bar.posts ? rows : html`<div>No data</div>`}`;
}

/** @type {(key: string, bars: Bar[], pointed: number | null) => number | undefined} */
function barAfterKey(key, bars, pointed) {
  const last = bars.length - 1;
  // The first key goes to the bar with the most negative posts.
  const negatives = bars.map((bar) => bar.negative);
  const worst = negatives.lastIndexOf(Math.max(...negatives));
  const move = (/** @type {number} */ by) =>
    pointed === null ? worst : Math.min(last, Math.max(0, pointed + by));
  return { ArrowLeft: move(-1), ArrowRight: move(1), Home: 0, End: last, Enter: move(0) }[key];
}

/**
 * Keeps plots of the scene inside the element that is given `canvases` as its `ref`.
 * @param {Scene} scene
 */
function usePlots(scene) {
  const canvases = useRef(/** @type {HTMLElement | null} */ (null));
  const plots = useRef(/** @type {Plots | null} */ (null));
  const latest = useLatest(scene);
  const { dark } = useTheme();

  // biome-ignore lint/correctness/useExhaustiveDependencies: the colours are read from the page
  useLayoutEffect(() => {
    const parent = canvases.current;
    if (!parent) return;
    let width = 0;
    let removed = false;
    const build = () => {
      if (removed) return;
      width = parent.clientWidth;
      plots.current?.destroy();
      plots.current = new Plots(parent, latest);
    };
    build();
    if (!document.fonts.check(FONT)) document.fonts.load(FONT).then(build);
    // Resizing inside the observer's own callback would be reported as a loop.
    const observer = new ResizeObserver(() => {
      if (parent.clientWidth !== width) requestAnimationFrame(build);
    });
    observer.observe(parent);
    return () => {
      removed = true;
      observer.disconnect();
      plots.current?.destroy();
      plots.current = null;
    };
  }, [dark]);

  useOnChange(scene.overview, () => plots.current?.draw());
  useOnChange(`${scene.chosen.from}/${scene.chosen.to}`, () => plots.current?.draw());
  return { canvases, plots };
}
