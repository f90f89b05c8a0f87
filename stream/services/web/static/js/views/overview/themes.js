// The themes of a brand's negative posts, each a link to those posts.

import { Link } from "../../components/controls.js";
import { Meter } from "../../components/display.js";
import { Pending } from "../../components/placeholders.js";
import { percent } from "../../format.js";
import { useFocusThroughReorder } from "../../hooks/lifecycle.js";
import { html } from "../../preact.js";
import { amountOf } from "../themes/figures.js";
import { ALL_THEMES, headed, keyOf, toTheme } from "../themes/table.js";

/** @import { Query } from "../../api.js" */
/** @import { useThemes } from "../themes/table.js" */

const MOST_THEMES = 8;

/** @param {{request: ReturnType<typeof useThemes>, filters: Query}} props */
export function WhyThemes({ request, filters }) {
  useFocusThroughReorder();
  const { brand, label, from, to } = filters;
  const chosen = { brand, label, from, to };
  const themes = request.answer ? headed(request.answer, filters) : [];
  if (request.answer && !themes.length) return null;
  const rows = themes.slice(0, MOST_THEMES).map(
    (theme) => html`
      <${Link} key=${keyOf(theme)} class="why-theme" to=${{ ...toTheme(theme), ...chosen }}>
        <bdi class="word">${theme.name}</bdi>
        <${Meter} share=${theme.posts / (themes[0]?.posts ?? 1)} />
        <b class="number">${amountOf(theme)}</b>
        <small class="number">${percent(theme.share)}</small>
      <//>
    `,
  );
  return html`
    <h3>What they are about <${Link} to=${{ ...ALL_THEMES, ...chosen }}>All themes<//></h3>
    <div class="why-themes" ref=${request.element} aria-busy=${request.busy || undefined}>
      ${request.answer ? rows : html`<${Pending} request=${request} lines=${4} />`}
    </div>
  `;
}
