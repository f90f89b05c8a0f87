// The first view: figures for a brand and period, the chart, and the posts behind it.

import { Link } from "../../components/controls.js";
import { Card } from "../../components/display.js";
import { Empty, Loading, Pending } from "../../components/placeholders.js";
import { duration, moment, range, seconds } from "../../format.js";
import { useAddress, WHOLE_PERIOD } from "../../hooks/address.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useRef } from "../../preact.js";
import { Chart } from "./chart.js";
import { BrandTable, Headline } from "./figures.js";
import { PostsCard } from "./posts.js";
import { TermsCard } from "./terms.js";

/** @import { Status } from "../../answers.js" */
/** @import { Overview } from "../../types/figures.js" */
/** @import { Address } from "../../hooks/address.js" */
/** @import { ViewProps } from "../types.js" */

const PEEK_PX = 220;
const ALL_TIME = { period: "all", ...WHOLE_PERIOD };

/** @type {(address: Address, status: Status) => string} */
export const overviewTitle = (address, status) =>
  address.brand || (status.brands.length ? "All brands" : "All posts");

/** @param {ViewProps} props */
export function OverviewView({ list, onPeriod }) {
  const { brand, period, from, to, label, q } = useAddress().address;
  const filters = { brand, period, from, to, label, q };
  const request = useAnswer("overview", { brand, period }, { poll: "change" });
  const overview = request.answer;
  useOnChange(overview, () => overview && onPeriod(overview.period.name));

  const details = useRef(/** @type {HTMLElement | null} */ (null));
  useOnChange(from, () => {
    if (!from || !details.current) return;
    // On a short screen, picking a bar would otherwise seem to do nothing.
    const hidden = details.current.getBoundingClientRect().top + PEEK_PX - innerHeight;
    if (hidden > 0) scrollBy(0, hidden);
  });

  // A failure is reported once, in place of the chart.
  const waiting = (/** @type {number} */ lines) =>
    !request.error && html`<${Loading} lines=${lines} />`;
  const Volume = overview?.current.posts ? ChartWithLegend : NoPosts;
  const volume = overview
    ? html`<${Volume} overview=${overview} />`
    : html`<${Pending} request=${request} lines=${7} />`;
  const span = overview && range(overview.period.from, overview.period.to);

  return html`
    <div class="stack">
      <div class="figures">
        ${overview ? html`<${Headline} overview=${overview} />` : waiting(2)}
      </div>
      <${Card} title="Volume and sentiment" note=${span}>${volume}<//>
      <div class="columns" ref=${details}>
        <${PostsCard} filters=${filters} list=${list} />
        <div class="stack aside">
          <${TermsCard} filters=${filters} />
          <${Card} title="Brands" note="Change on the period before">
            ${overview ? html`<${BrandTable} brands=${overview.brands} />` : waiting(3)}
          <//>
        </div>
      </div>
    </div>
  `;
}

/** @param {{overview: Overview}} props */
function ChartWithLegend({ overview }) {
  const { period, stored } = overview;
  const older =
    stored &&
    seconds(stored.from) < seconds(period.from) &&
    html`<${Link} to=${ALL_TIME}>Older posts go back to ${moment(stored.from)}<//>`;
  return html`
    <${Chart} overview=${overview} />
    <div class="chart-foot">
      <div class="legend">
        <span class="key positive">Positive</span>
        <span class="key neutral">Neutral</span>
        <span class="key negative">Negative</span>
        <span class="key accent stroke">Net sentiment</span>
        <span class="key negative stroke">Negative share, %</span>
      </div>
      <p class="note chart-hint">
        Each bar is ${duration(period.step)}. Click or drag to read the posts. ${older}
      </p>
    </div>
  `;
}

/** @param {{overview: Overview}} props */
function NoPosts({ overview: { stored, period } }) {
  if (!stored) {
    return html`
      <${Empty} title="No posts yet">
        Start <code>polarity scorer</code>, then send it posts
        with <code>polarity replay</code> or <code>polarity ingest bluesky</code>. They appear here
        within seconds.
      <//>
    `;
  }
  const showAll = period.name !== "all" && html`<${Link} to=${ALL_TIME}>Show all<//>`;
  return html`
    <${Empty} title="No data in this period">
      The stored posts cover ${range(stored.from, stored.to)}. ${showAll}
    <//>
  `;
}
