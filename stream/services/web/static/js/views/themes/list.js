// The kept and the suggested themes, one row each.

import { Link } from "../../components/controls.js";
import { Empty, Loading } from "../../components/placeholders.js";
import { PostText } from "../../components/post.js";
import { percent, plural } from "../../format.js";
import { useKeys } from "../../hooks/keys.js";
import { useFocusThroughReorder } from "../../hooks/lifecycle.js";
import { html, useLayoutEffect } from "../../preact.js";
import { amountOf, Net, SizeBar, Sparkline, Trend } from "./figures.js";
import { KeepButton } from "./keep.js";
import { keyOf, toTheme } from "./table.js";

/** @import { Query } from "../../api.js" */
/** @import { Children } from "../../preact.js" */
/** @import { DefinedTheme, Theme, ThemeTable } from "../../types/themes.js" */
/** @import { useThemes } from "./table.js" */

const TYPICAL_POSTS = 2;

/**
 * @param {object} props
 * @param {ThemeTable} props.table
 * @param {ReturnType<typeof useThemes>} props.request
 * @param {Query} props.filters
 * @param {boolean} props.editable
 * @param {{current: string}} props.wanted the key of a row that takes the focus once it is there
 */
export function ThemeList({ table, request, filters, editable, wanted }) {
  const { element } = request;
  const links = () =>
    [...(element.current?.querySelectorAll("a") ?? [])].filter((it) => it.dataset.key);
  /** @param {number} by */
  function move(by) {
    const here = links().findIndex((link) => link.closest("li")?.contains(document.activeElement));
    links()[here < 0 ? 0 : here + by]?.focus();
  }
  useKeys({ j: () => move(+1), k: () => move(-1) });
  useFocusThroughReorder();
  useLayoutEffect(() => {
    const link = links().find(({ dataset }) => dataset.key === wanted.current);
    link?.focus({ preventScroll: true });
    if (link) wanted.current = "";
  });

  /** @param {string} name */
  function onKept(name) {
    wanted.current = `kept ${name}`;
    return request.reload();
  }
  const largest = Math.max(...table.themes.map(({ posts }) => posts));
  /** @type {(suggested: boolean, title: string, note: string) => unknown} */
  function group(suggested, title, note) {
    const rows = table.themes
      .filter((theme) => theme.suggested === suggested)
      .map(
        (theme) => html`
          <${Row} key=${keyOf(theme)} theme=${theme} largest=${largest}>
            ${editable && theme.suggested && html`<${KeepButton} theme=${theme} filters=${filters} look="small" onKept=${onKept} />`}
            ${editable && !theme.suggested && html`<${Link} class="button small" aria-label="Teach ${theme.name}" to=${{ ...toTheme(theme), show: "teach" }}>Teach<//>`}
          <//>
        `,
      );
    return (
      rows.length > 0 &&
      html`
        <section class="card theme-list" aria-label=${title}>
          <div class="theme-row theme-columns">
            <h2>${title}<span class="note">${note}</span></h2>
            <span>Posts</span><span>Net sentiment</span><span>Trend</span><span>Most typical posts</span>
          </div>
          <ol aria-busy=${request.busy || undefined}>${rows}</ol>
        </section>
      `
    );
  }
  return html`
    <div class="stack" ref=${element}>
      ${group(false, "Your themes", "")}
      ${group(true, "Suggested", "from these posts") || html`<div class="card"><${request.busy ? Loading : NoSuggestions} /></div>`}
    </div>
  `;
}

const NoSuggestions = () => html`
  <${Empty} title="Nothing to suggest here">
    Suggestions need at least 20 different posts that your themes do not cover. Try a longer
    period, or fewer filters.
  <//>
`;

/** @param {{theme: Theme, largest: number, children: Children}} props */
function Row({ theme, largest, children }) {
  const typical = theme.examples
    .slice(0, TYPICAL_POSTS)
    .map(
      (post) =>
        html`<${Link} key=${post.id} to=${{ post: post.id }} tabindex="-1"><${PostText} post=${post} /><//>`,
    );
  return html`
    <li class="theme-row">
      <div class="theme-name">
        <${Link} class="open" data-key=${keyOf(theme)} to=${toTheme(theme)}><bdi>${theme.name}</bdi><//>
        <span class="note" dir="auto">${theme.suggested ? theme.words.join(", ") : definition(theme)}</span>
      </div>
      <div class="theme-size">
        <span><b>${amountOf(theme)}</b> <span class="note">${percent(theme.share)}</span></span>
        <${SizeBar} size=${theme} largest=${largest} />
      </div>
      <div class="theme-net"><${Net} size=${theme} /></div>
      <div class="theme-trend"><${Sparkline} volumes=${theme.volumes} /><${Trend} theme=${theme} /></div>
      <div class="theme-typical">${typical}</div>
      <div class="theme-action">${children}</div>
    </li>
  `;
}

/** @param {DefinedTheme} theme */
export function definition({ description, query, needs, kept, marked_in, marked_out }) {
  const meaning = description ? `About “${description}”` : kept && "Kept from a suggestion";
  const joiner = needs === "both" ? ", and matching" : ", or matching";
  const rule = query ? `${meaning ? meaning + joiner : "Matching"} ${query}` : meaning;
  const marks = marked_in + marked_out;
  return marks ? `${rule}, with ${plural(marks, "mark")}` : rule;
}
