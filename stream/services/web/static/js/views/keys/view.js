// The keys with which other programs send posts, score texts and read results.

import { Card } from "../../components/display.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { count, listed, moment, words } from "../../format.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useState } from "../../preact.js";
import { MakeKey, RevokeKey, SCOPES, ShowKey } from "./dialogs.js";

/** @import { ApiKey, KeyList, MadeKey } from "../../types/team.js" */
/** @typedef {{making?: boolean, revoking?: ApiKey}} Asking */

export function KeysView() {
  const request = useAnswer("keys", {}, { poll: "beat" });
  const [asking, ask] = useState(/** @type {Asking} */ ({}));
  const [made, setMade] = useState(/** @type {MadeKey | null} */ (null));
  const list = request.answer;

  /** @param {MadeKey} [outcome] */
  function onDone(outcome) {
    if (outcome) setMade(outcome);
    request.reload();
  }
  const shared = { onDone, onClose: () => ask({}) };
  const rows = list?.keys.map(
    (each) =>
      html`<${Row} key=${each.id} apiKey=${each} onRevoke=${() => ask({ revoking: each })} />`,
  );
  const none = html`
    <${Empty} title="There are no keys yet">
      A key lets another program, such as your help desk, send posts here or have texts scored.
    <//>
  `;
  const make = html`
    <button class="primary" disabled=${!list || list.refusal} onClick=${() => ask({ making: true })}>
      Make a key
    </button>
  `;
  return html`
    <div class="columns">
      <div class="stack">
        ${list && html`<${Caveat} list=${list} />`}
        <${Card} title="Your keys" note=${make}>
          ${rows ? html`<ol class="roll keys">${rows}</ol>` : html`<${Pending} request=${request} />`}
          ${rows?.length === 0 && none}
        <//>
      </div>
      <div class="stack">${list && html`<${Usage} list=${list} />`}</div>
    </div>
    <${MakeKey} open=${Boolean(asking.making)} ...${shared} />
    <${RevokeKey} apiKey=${asking.revoking} ...${shared} />
    <${ShowKey} made=${asking.making ? null : made} onClose=${() => setMade(null)} />
  `;
}

/** @param {{apiKey: ApiKey, onRevoke: () => void}} props */
function Row({ apiKey: { name, scopes, ending, by, at, last_used_at }, onRevoke }) {
  const may = SCOPES.filter(([scope]) => scopes.includes(scope)).map(([, title]) => title);
  const use = last_used_at ? `Last used ${moment(last_used_at)}` : "Never used";
  return html`
    <li>
      <div class="person">
        <div>
          <span><bdi>${name}</bdi> <code title="How the key ends">…${ending}</code></span>
          <span class="note">${words(listed(may).toLowerCase())} · ${use}</span>
          <span class="note">Made by ${by}, ${moment(at)}</span>
        </div>
      </div>
      <button aria-label="Revoke ${name}" onClick=${onRevoke}>Revoke</button>
    </li>
  `;
}

/** @param {{list: KeyList}} props */
function Caveat({ list: { protection, refusal } }) {
  if (!refusal && protection === "sign_in") return null;
  const who = protection === "none" ? "that reaches it" : "on this computer";
  const [title, text] = refusal
    ? ["Keys cannot be made yet", "Your engineer has to make room for them first."]
    : [
        "This page asks nobody to sign in",
        `So any program ${who} can do everything without a key. To make keys count, ask your engineer to turn on signing in. The keys listed here are kept.`,
      ];
  return html`
    <div class="guidance waiting">
      <strong>${title}</strong>
      <p>${text}</p>
      <details>
        <summary>Details for whoever runs Polarity</summary>
        ${refusal ?? "Start it with POLARITY_WEB__TOKEN set. See docs/access.md."}
      </details>
    </div>
  `;
}

/** @param {{list: KeyList}} props */
function Usage({ list }) {
  const command = [
    `curl ${new URL("api/posts", location.href)}`,
    `-H 'Authorization: Bearer KEY'`,
    `--json '{"posts": [{"id": "1", "text": "Great service"}]}'`,
  ].join(" \\\n  ");
  return html`
    <${Card} title="For your developer">
      <div class="prose">
        <p>This sends a post. With <code>api/score</code>, it is scored and not stored.</p>
        <pre class="sample">${command}</pre>
        <p>A key may send 1,000 posts at a time, and ${count(list.posts_per_minute)} a minute.</p>
        <p><a href="api/openapi.json" target="_blank">The OpenAPI description</a> has every route.</p>
      </div>
    <//>
  `;
}
