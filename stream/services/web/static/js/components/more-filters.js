// The filters that have no room in the bar: theme, source, author, language and what is left out.

import { language } from "../format.js";
import { useAddress } from "../hooks/address.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { useKeys } from "../hooks/keys.js";
import { useAnswer } from "../hooks/polling.js";
import { html, useState } from "../preact.js";
import { Field, FormDialog } from "./forms.js";
import { Icon } from "./icons.js";

/** @import { Address } from "../hooks/address.js" */
/** @typedef {Pick<Address, "theme" | "source" | "author" | "lang" | "status" | "labels">} Draft */
/** @typedef {{currentTarget: HTMLInputElement}} FieldEvent */

/** @type {Record<string, string>} By the value of `status`. */
export const STATUSES = {
  "": "Posts that count",
  open: "Open posts",
  assigned: "Assigned posts",
  handled: "Handled posts",
  irrelevant: "Irrelevant posts",
  muted: "Posts by muted authors",
  any: "Everything, even irrelevant and muted",
};

export function MoreFilters() {
  const { address, go } = useAddress();
  const [draft, setDraft] = useState(/** @type {Draft | null} */ (null));
  const { theme, source, author, lang, status, labels } = address;
  const open = () => setDraft({ theme, source, author, lang, status, labels });
  const edit = (/** @type {Partial<Draft>} */ change) =>
    setDraft((now) => now && { ...now, ...change });
  useKeys({ f: open });

  return html`
    <button class="more-filters" title="More filters (f)" onClick=${open}>
      <${Icon} name="filter" /><span class="roomy">Filters</span>
    </button>
    <${FormDialog}
      open=${Boolean(draft)}
      title="Filters"
      verb="Apply"
      onSubmit=${async () => go({ ...draft, author: draft?.author.trim() })}
      onClose=${() => setDraft(null)}
    >
      ${draft && html`<${Fields} draft=${draft} edit=${edit} />`}
    <//>
  `;
}

/** @param {{draft: Draft, edit: (change: Partial<Draft>) => void}} props */
function Fields({ draft, edit }) {
  const { sources = [], languages = [] } = useAnswer("facets").answer ?? {};
  const themes = useHeartbeat().status?.themes ?? [];
  /** @param {keyof Draft} name */
  const bound = (name) => ({
    value: draft[name],
    onInput: (/** @type {FieldEvent} */ event) => edit({ [name]: event.currentTarget.value }),
  });
  /** @type {(name: keyof Draft, values: string[], text: (value: string) => unknown) => unknown} */
  const menu = (name, values, text) => html`
    <select ...${bound(name)}>
      ${[...new Set(["", ...values, draft[name]])].map(
        (value) => html`<option key=${value} value=${value}>${text(value)}</option>`,
      )}
    </select>
  `;
  const onTick = (/** @type {FieldEvent} */ event) =>
    edit({ labels: event.currentTarget.checked ? "model" : "" });

  return html`
    <div class="field-row">
      <${Field} label="Source">${menu("source", sources, (name) => name || "Any source")}<//>
      <${Field} label="Language">
        ${menu("lang", languages, (code) => (code ? language(code) : "Any language"))}
      <//>
    </div>
    ${themes.length > 0 && html`<${Field} label="Theme">${menu("theme", themes, (name) => name || "Any theme")}<//>`}
    <${Field} label="Author"><input placeholder="Anyone" maxlength="200" ...${bound("author")} /><//>
    <${Field} label="Show" hint="Irrelevant posts and muted authors are left out unless you ask.">
      ${menu("status", Object.keys(STATUSES), (name) => STATUSES[name] ?? name)}
    <//>
    <label class="tick">
      <input type="checkbox" checked=${draft.labels === "model"} onChange=${onTick} />
      Ignore people’s corrections, and use the model’s labels only
    </label>
  `;
}
