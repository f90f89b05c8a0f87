// One theme, kept or suggested: its figures, its posts, and how the brands compare on it.

import { Link, Segments } from "../../components/controls.js";
import { Card, Figure, Meter } from "../../components/display.js";
import { Empty } from "../../components/placeholders.js";
import { PostText } from "../../components/post.js";
import { PostList } from "../../components/post-list.js";
import { count, listed, percent } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { html } from "../../preact.js";
import { Export } from "../overview/export.js";
import { ranking } from "./brands.js";
import { amountOf, Net, Trend } from "./figures.js";
import { KeepButton } from "./keep.js";
import { definition } from "./list.js";
import { ALL_THEMES, toTheme } from "./table.js";
import { ThemesChart } from "./time.js";

/** @import { Query } from "../../api.js" */
/** @import { Children } from "../../preact.js" */
/** @import { Theme, ThemeTable } from "../../types/themes.js" */
/** @import { ListRef } from "../types.js" */

const MOST_BRANDS = 8;
const ORDERS = [
  ["", "Newest"],
  ["reach", "Widest reach"],
];

/**
 * @param {object} props
 * @param {ThemeTable} props.table
 * @param {Theme} props.theme
 * @param {Query} props.filters
 * @param {boolean} props.editable
 * @param {ListRef} props.list
 */
export function ThemeDetail({ table, theme, filters, editable, list }) {
  const { address, go } = useAddress();
  const onKept = (/** @type {string} */ name) => go(toTheme({ name }), { replace: true });
  const actions = theme.suggested
    ? editable &&
      html`<${KeepButton} theme=${theme} filters=${filters} look="primary" onKept=${onKept} />`
    : html`
        <${Link} class="button" to=${{ ...ALL_THEMES, view: "", theme: theme.name }}>Filter the overview<//>
        ${editable && html`<${Link} class="button" to=${{ show: "edit" }}>Edit<//><${Link} class="button primary" to=${{ show: "teach" }}>Teach<//>`}
      `;
  const own = { ...filters, theme: theme.name };
  const sorting = html`<${Empty} title="Looking for its posts">Earlier posts are being sorted into your themes, and appear here as they are found.<//>`;
  const posts = theme.suggested
    ? html`<${PostList} title="Posts, the most typical first" route="suggested-themes/${encodeURIComponent(theme.id)}/posts" filters=${filters} list=${list} />`
    : html`
        <${PostList}
          filters=${{ ...own, order: address.order, fold: "1" }}
          list=${list}
          empty=${table.applying ? sorting : undefined}
          tools=${html`
            <${Segments} label="Order" choices=${ORDERS} chosen=${address.order} onChoose=${(/** @type {string} */ order) => go({ order })} />
            <${Export} filters=${own} />
          `}
        />
      `;
  return html`
    <div class="stack theme-detail">
      <${ThemeHead} title=${theme.name} back=${ALL_THEMES} backLabel="All themes" note=${theme.suggested ? suggestedBy(theme.words) : definition(theme)}>
        ${actions}
      <//>
      <div class="columns">
        ${posts}
        <div class="stack">
          <section class="card key-figures" aria-label="Figures">
            <div class="figures">
              <${Figure} name="Posts" value=${amountOf(theme)} />
              <${Figure} name="Share" value=${percent(theme.share)}>${(theme.suggested || !table.applying) && html`<${Trend} theme=${theme} />`}<//>
              <${Figure} name="Net sentiment" value=${html`<${Net} size=${theme} />`} />
            </div>
          </section>
          <${ThemesChart} table=${table} themes=${[theme]} stressed=${theme.name} title="Over time" />
          <${Brands} table=${table} theme=${theme} />
          ${!theme.suggested && theme.examples.length > 0 && html`<${Typical} theme=${theme} />`}
        </div>
      </div>
    </div>
  `;
}

/** @param {string[]} words */
const suggestedBy = (words) =>
  `Suggested from the posts that you have chosen${words.length ? `, which also speak of ${listed(words.map((word) => `“${word}”`))}` : ""}`;

/** @param {{title: string, note?: string, back: object, backLabel: string, children?: Children}} props */
export const ThemeHead = ({ title, note, back, backLabel, children }) => html`
  <div class="theme-head">
    <div>
      <${Link} class="back" to=${back}>← <bdi>${backLabel}</bdi><//>
      <h2 class="answer" tabindex="-1"><bdi>${title}</bdi></h2>
      ${note && html`<p class="story">${note}.</p>`}
    </div>
    <div class="form-buttons">${children}</div>
  </div>
`;

/** @param {{table: ThemeTable, theme: Theme}} props */
function Brands({ table, theme }) {
  const { label } = useAddress().address;
  const { scores, worst } = ranking(table, theme);
  const most = scores[0]?.value;
  if (scores.length < 2 || !most) return null;
  const rows = scores.slice(0, MOST_BRANDS).map(
    ({ cell, value }) => html`
      <li key=${cell.name}>
        <bdi class="word">${cell.name}</bdi>
        <${Meter} share=${value / most} tone="negative" />
        <b class="number">${percent(value, 1)}</b>
        <span class="note number">${count(cell.negative)}</span>
      </li>
    `,
  );
  const title =
    worst.length > 1 ? "The worst brands are too close to rank" : `${worst[0]} is worst on this`;
  return html`
    <${Card} title=${title}>
      <ol class="theme-league">${rows}</ol>
      <p class="note card-foot">Negative posts on this theme, as a share of the brand’s ${label} posts.</p>
    <//>
  `;
}

/** @param {{theme: Theme}} props */
const Typical = ({ theme }) => html`
  <${Card} title="Most typical posts">
    <ol class="carried">
      ${theme.examples.map((post) => html`<li key=${post.id}><${Link} class="open" to=${{ post: post.id }}><${PostText} post=${post} /><//></li>`)}
    </ol>
    <p class="card-foot"><${Link} to=${{ ...ALL_THEMES, theme: theme.name }}>Find the themes within it<//></p>
  <//>
`;
