// Which themes account for how much of a change in net sentiment between two periods.

import { Unchecked } from "../../components/certainty.js";
import { Link } from "../../components/controls.js";
import { Icon } from "../../components/icons.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { iso, NONE, percent, points, range, seconds } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useAnswer } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { html } from "../../preact.js";
import { chanceOf, isTheme, whatDroveIt, whatHappened } from "./explanation.js";
import { ComparedPeriods } from "./periods.js";
import { REST_MS, toTheme } from "./table.js";

/** @import { Query } from "../../api.js" */
/** @import { Period } from "../../answers.js" */
/** @import { Explanation, Part } from "../../types/themes.js" */

const UNCHECKED = "Sentiment is unchecked, and can be tens of points out.";
const PACE = /** @type {const} */ ({ poll: "change", restMs: REST_MS });

/** @param {{filters: Query}} props */
export function ThemeChanges({ filters }) {
  const { address } = useAddress();
  const asked = useAnswer("theme-changes", { ...filters, against: address.against }, PACE);
  // "All" has no period before it, and neither has a new desk's first week.
  const whole = !address.against && asked.answer?.before === null ? asked.answer.period : null;
  const query = { ...filters, ...(whole && halvesOf(whole)) };
  const halved = useAnswer("theme-changes", query, { ...PACE, skip: !whole });
  const figures = useAnswer("overview", { ...query, against: "" }, PACE).answer?.current;
  const request = whole ? halved : asked;
  const { answer } = request;
  if (!answer) return html`<div class="card"><${Pending} request=${request} lines=${8} /></div>`;

  const chance = chanceOf(answer);
  const told = [whatHappened(answer, address.brand), whatDroveIt(answer)];
  const { period, against } = answer;
  const when = `This compares ${range(period.from, period.to)} with ${range(against.from, against.to)}.`;
  const account = [...told, chance, !figures?.net_interval && UNCHECKED, when].filter(Boolean);
  const body = answer.problem
    ? html`<${Empty} title="These periods cannot be compared">${answer.problem}<//>`
    : html`
        <div class="change-words">
          <div class="headline">
            <p class="answer">${told[0]}</p>
            <p class="story">${told[1]}</p>
          </div>
          ${navigator.clipboard && html`<${Copy} text=${account.join(" ")} />`}
          <div class="caveats">
            ${chance && html`<p class="unchecked"><b>${chance}</b></p>`}
            ${figures && html`<${Unchecked} figures=${figures} />`}
          </div>
        </div>
        <${Waterfall} explanation=${answer} />
      `;
  return html`
    <div class="card theme-change" aria-busy=${asked.busy || request.busy || undefined}>
      <${ComparedPeriods} explanation=${answer} />
      ${body}
    </div>
  `;
}

/** @param {Period} period */
function halvesOf({ from, to, step }) {
  const length = seconds(to) - seconds(from);
  const middle = iso(
    seconds(from) + (step * Math.floor(length / step / 2) || Math.ceil(length / 2)),
  );
  return { from: middle, to, against: `${from}/${middle}` };
}

/** @param {{text: string}} props */
function Copy({ text }) {
  const toast = useToast();
  const copy = () =>
    navigator.clipboard.writeText(text).then(() => toast("Copied, with its caveats"));
  return html`<button class="small" onClick=${copy}><${Icon} name="copies" />Copy as text</button>`;
}

/**
 * Each bar starts where the last one ended, so that they walk from the level before to that after.
 * @param {{explanation: Explanation}} props
 */
function Waterfall({ explanation }) {
  const { before, after, change } = explanation;
  const direction = Math.sign(change ?? 0) || -1;
  const parts = explanation.parts.toSorted(
    (a, b) => +isTheme(b) - +isTheme(a) || direction * (b.change - a.change),
  );
  const levels = [0];
  for (const part of parts) levels.push((levels.at(-1) ?? 0) + part.change);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const across = (level = 0) => (level - low) / (high - low || 1);
  /** @type {(from: number, by: number) => unknown} */
  const bar = (from, by) => html`
    <td class="walk">
      <div>
        <i style=${{ left: percent(across(0), 1) }} />
        <span
          class=${by < 0 ? "negative" : "positive"}
          style=${{ left: percent(across(Math.min(from, from + by)), 1), width: percent(Math.abs(by) / (high - low || 1), 1) }}
        />
      </div>
    </td>
  `;
  const { period } = explanation;
  const rows = parts.map(
    (part, place) => html`
      <tr key=${`${part.kind} ${part.id ?? part.name}`}>
        <th scope="row"><${PartName} part=${part} period=${period} /></th>
        <td class="number"><b>${points(part.change, 1)}</b></td>
        ${bar(levels[place] ?? 0, part.change)}
        <td class="number">${moved(percent(part.share_before), percent(part.share_after))}</td>
        <td class="number">${moved(points(part.net_before), points(part.net_after))}</td>
      </tr>
    `,
  );
  return html`
    <table class="waterfall">
      <thead>
        <tr>
          <th scope="col">Theme</th>
          <th scope="col" class="number">Points</th>
          <th scope="col"><span class="unseen">Chart</span></th>
          <th scope="col" class="number">Share of posts</th>
          <th scope="col" class="number">Net sentiment</th>
        </tr>
      </thead>
      <tbody>${rows}</tbody>
      <tfoot>
        <tr>
          <th scope="row">Whole change</th>
          <td class="number"><b>${points(change, 1)}</b></td>
          ${bar(0, change ?? 0)}
          <td />
          <td class="number">${moved(points(before), points(after))}</td>
        </tr>
      </tfoot>
    </table>
  `;
}

/** @type {(before: string, after: string) => string} */
const moved = (before, after) => (before === NONE && after === NONE ? "" : `${before} → ${after}`);

/** @param {{part: Part, period: Period}} props */
function PartName({ part, period }) {
  if (!isTheme(part)) return part.name;
  return html`
    <${Link} to=${{ ...toTheme(part), from: period.from, to: period.to, label: "" }}><bdi>${part.name}</bdi><//>
    ${part.id && html`<span class="note">suggested</span>`}
  `;
}
