// Incidents, open and past, each with its posts and what became of its messages.

import { queryString, send } from "../../api.js";
import { Link } from "../../components/controls.js";
import { Problem } from "../../components/forms.js";
import { Pending } from "../../components/placeholders.js";
import { count, iso, moment, plural, range, seconds } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { NO_FILTERS } from "../../hooks/address.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { html, useState } from "../../preact.js";

/** @import { Delivery, Incident } from "../../types/alerts.js" */

const MOST_THEMES = 3;

/**
 * The change of address that shows an incident's posts.
 * @param {Incident} incident
 */
export const postsOf = ({ filter }) => ({
  ...NO_FILTERS,
  view: "",
  item: "",
  period: "",
  ...filter,
});

/** @param {Incident} incident */
export function timeOf({ start, end }) {
  if (!end) return `Since ${moment(start)}`;
  const minute = (/** @type {string} */ time) => iso(60 * Math.floor(seconds(time) / 60));
  return range(minute(start), minute(end));
}

/** @param {{incident: Incident, reload: () => Promise<void>}} props */
export function IncidentRow({ incident, reload }) {
  const { id, headline, accounts, outcome, end, themes, deliveries } = incident;
  const [isUnfolded, setUnfolded] = useState(false);
  const hasPosts = incident.kind !== "quiet";
  const sent = deliveries.filter(({ state }) => state === "sent");
  const told = [...new Set(sent.map(({ to }) => to))];
  const about = [
    timeOf(incident),
    incident.alert,
    incident.late && "Noticed late, as the posts were held up",
  ];
  const chips = themes
    .slice(0, MOST_THEMES)
    .map(
      ({ name, posts }) =>
        html`<span class="word-tag"><bdi>${name}</bdi><span class="note">${count(posts)}</span></span>`,
    );
  return html`
    <li class="incident">
      <div class="incident-head">
        <h3><bdi>${headline}</bdi></h3>
        ${!end && html`<span class="badge negative">Happening now</span>`}
        ${outcome && html`<span class="badge neutral">${incident.withdrawn ? "No longer watched" : "Over"}</span>`}
      </div>
      <p class="note">${about.filter(Boolean).join(" · ")}</p>
      <div>${[...accounts, outcome].map((each) => each && html`<p>${each}</p>`)}</div>
      ${chips.length > 0 && html`<div class="offers">${chips}</div>`}
      <${Undelivered} incident=${incident} reload=${reload} />
      <div class="incident-foot">
        <${Link} to=${postsOf(incident)}>${hasPosts ? "See the posts" : "See that time"}<//>
        ${hasPosts && html`<button class="plain" aria-expanded=${isUnfolded} onClick=${() => setUnfolded(!isUnfolded)}>${isUnfolded ? "Hide" : "Show"} typical posts</button>`}
        ${told.length > 0 && html`<span class="note">Sent to ${told.join(", ")}${sent.some(({ stage }) => stage === "clear") && ", with an all-clear"}</span>`}
      </div>
      ${isUnfolded && html`<${TypicalPosts} id=${id} />`}
    </li>
  `;
}

/** @param {{id: string}} props */
function TypicalPosts({ id }) {
  const request = useAnswer("incident", { id });
  if (!request.answer) return html`<${Pending} request=${request} />`;
  const posts = request.answer.typical.map(
    (post) => html`
      <li key=${post.id}>
        <${Link} to=${{ post: post.id }} dir="auto">${post.text}<//>
        <span class="note">${post.author && html`<bdi>${post.author}</bdi>${" · "}`}${moment(post.time)}</span>
      </li>
    `,
  );
  if (!posts.length)
    return html`<p class="note">Those posts are no longer kept, or were muted.</p>`;
  return html`<ol class="typical-posts">${posts}</ol>`;
}

/** @param {{incident: Incident, reload: () => Promise<void>}} props */
function Undelivered({ incident: { id, alert, deliveries }, reload }) {
  const { may } = usePerson();
  const { busy, error, run } = useAction();
  const toast = useToast();
  const unsent = deliveries.filter(
    ({ state, stage }) => state !== "sent" && !(state === "dropped" && stage === "clear"),
  );
  const mayRetry = unsent.some((each) => each.may_retry);
  const lines = unsent.map((each) => html`<p>${stateOf(each)}</p>`);
  if (!mayRetry) return lines.length > 0 && html`<div class="note">${lines}</div>`;

  async function retry() {
    await send("POST", `incident/retry${queryString({ id })}`, {});
    toast("Trying again now.");
    await reload();
  }
  const buttons = html`
    <div class="offers">
      <button class="small" aria-busy=${busy} onClick=${() => run(retry)}>Try again now</button>
      ${may("admin") && html`<${Link} to=${{ item: alert }}>Check the address<//>`}
    </div>
  `;
  return html`
    <div class="brand-caution waiting">${lines}${may("editor") && buttons}<${Problem} error=${error} /></div>
  `;
}

/** @param {Delivery} delivery */
function stateOf({ to, stage, state, attempts, next_at: next, problem }) {
  const what = stage === "clear" ? "The all-clear" : "The message";
  if (state === "waiting") return `${what} to ${to} is on its way.`;
  if (state === "dropped") return `${what} to ${to} was called off, as the alert had changed.`;
  const tries = `Tried ${plural(attempts, "time")}`;
  const plan = state === "retrying" && next ? `; next try ${moment(next)}` : ", then given up";
  return html`<b>${what} did not reach ${to}.</b> ${problem} <span class="note">${tries}${plan}.</span>`;
}
