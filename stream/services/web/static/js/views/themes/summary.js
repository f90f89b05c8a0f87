// All the themes of the chosen posts: in words, and then listed, over time, by brand or as a change.

import { Link, Segments } from "../../components/controls.js";
import { Icon } from "../../components/icons.js";
import { Pending } from "../../components/placeholders.js";
import { percent, plural, points, seconds, words } from "../../format.js";
import { useAddress, WHOLE_PERIOD } from "../../hooks/address.js";
import { html } from "../../preact.js";
import { FEWEST_TO_RANK } from "../overview/story.js";
import { ThemesByBrand } from "./brands.js";
import { ThemeChanges } from "./change.js";
import { ThemeList } from "./list.js";
import { headed, quoted, useThemes } from "./table.js";
import { ThemesChart, worthDrawing } from "./time.js";

/** @import { Query } from "../../api.js" */
/** @import { ThemeTable } from "../../types/themes.js" */

const PANES = [
  ["", "All themes"],
  ["time", "Over time"],
  ["brands", "By brand"],
  ["change", "What changed"],
];
const LABELS = [["", "All"], ...["negative", "neutral", "positive"].map((it) => [it, words(it)])];

/** @param {string} show these weigh negative posts against the rest, so they need every label */
export const takesEveryLabel = (show) => show === "brands" || show === "change";

/** @param {Parameters<typeof ThemeList>[0]} props */
export function ThemeSummary(props) {
  const { table, filters, editable } = props;
  const { address, go } = useAddress();
  const { show } = address;
  const panes = PANES.map(
    ([name = "", text]) => html`
      <${Link} to=${{ show: name, measure: "" }} aria-current=${name === show ? "page" : undefined}>${text}<//>
    `,
  );
  let pane = html`<${ThemeList} ...${props} />`;
  if (show === "brands")
    pane = html`<${ThemesByBrand} table=${table} busy=${props.request.busy} />`;
  if (show === "change") pane = html`<${ThemeChanges} filters=${filters} />`;
  return html`
    <div class="stack themes">
      <div class="theme-tools">
        <nav class="segments" aria-label="Themes">${panes}</nav>
        ${!takesEveryLabel(show) && html`<${Segments} label="Label" choices=${LABELS} chosen=${address.label} onChoose=${(/** @type {string} */ label) => go({ label })} />`}
        ${editable && html`<${Link} class="button primary" to=${{ show: "edit" }}><${Icon} name="plus" />New theme<//>`}
      </div>
      ${!takesEveryLabel(show) && html`<${Talk} table=${table} filters=${filters} />`}
      ${show === "time" && html`<${OverTime} table=${table} filters=${filters} />`}
      ${pane}
    </div>
  `;
}

/** @param {{table: ThemeTable, filters: Query}} props the chart keeps its period when a time is picked */
function OverTime({ table, filters }) {
  const whole = useThemes({ ...filters, ...WHOLE_PERIOD }, !filters.from);
  // An old link's time lies before the period, whose chart would show nothing of it.
  const isEarlier = whole.answer && seconds(table.period.to) <= seconds(whole.answer.period.from);
  const drawn = filters.from && !isEarlier ? whole.answer : table;
  if (!drawn)
    return html`<div class="card themes-chart"><${Pending} request=${whole} lines=${8} /></div>`;
  const { themes, stressed } = worthDrawing(headed(drawn, filters), drawn);
  return (
    themes.length > 0 &&
    html`<${ThemesChart} table=${drawn} themes=${themes} stressed=${stressed} title="The main themes" />`
  );
}

/** @param {{table: ThemeTable, filters: Query}} props */
function Talk({ table, filters }) {
  const themes = headed(table, filters);
  if (!themes.length) return null;
  const { brand, label } = filters;
  const whose = `${words(`${label} posts`.trim())}${brand && ` about ${brand}`}`;
  const [sorest] = themes
    .filter(({ posts, net_sentiment }) => posts >= FEWEST_TO_RANK && (net_sentiment ?? 0) < 0)
    .toSorted((one, other) => (one.net_sentiment ?? 0) - (other.net_sentiment ?? 0));
  const rising = themes.filter(({ trend }) => trend === "rising" || trend === "new").slice(0, 3);
  const hasKept = table.themes.some(({ suggested }) => !suggested);
  const sentences = [
    rising.length > 0 && `Talk of ${quoted(rising)} is growing.`,
    sorest &&
      !label &&
      `Feeling is worst on ${quoted([sorest])}, at ${points(sorest.net_sentiment)}${sorest.net_interval ? "" : " (unchecked)"}.`,
    table.applying && "Earlier posts are still being sorted, so your themes’ counts will change.",
    hasKept
      ? !table.applying &&
        `Your themes take in ${percent(1 - table.without_theme / table.posts)} of these ${plural(table.posts, "post")}.`
      : `Grouped by meaning from ${plural(table.posts, "post")}. A theme that is kept becomes a filter, and follows new posts.`,
  ];
  return html`
    <div class="headline">
      <p class="answer">${whose} speak most of ${quoted(themes.slice(0, 3))}.</p>
      <p class="story">${sentences.filter(Boolean).join(" ")}</p>
    </div>
  `;
}
