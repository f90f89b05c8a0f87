// Defining a theme by a few words, a query or both, beside a preview of what it takes in.

import { queryString, send } from "../../api.js";
import { Link } from "../../components/controls.js";
import { Field, FormDialog, Problem } from "../../components/forms.js";
import { moment, plural } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useThemeMarks } from "../../hooks/theme-marks.js";
import { useToast } from "../../hooks/toast.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { QueryField } from "../brands/query.js";
import { ThemeHead } from "./detail.js";
import { Preview, usePreview } from "./preview.js";
import { ALL_THEMES, removeTheme, toTheme } from "./table.js";

/** @import { Query } from "../../api.js" */
/** @import { DefinedTheme, Rule, ThemeTable } from "../../types/themes.js" */
/** @typedef {{currentTarget: HTMLInputElement}} FieldEvent */

const NEEDS = {
  either: "Posts that fit the words, and also any that match the query",
  both: "Only posts that fit the words and match the query",
};

/**
 * @param {object} props
 * @param {DefinedTheme} [props.theme] none for a new one
 * @param {ThemeTable["limits"]} props.limits
 * @param {Query} props.filters of the posts that the preview is tried on
 * @param {() => Promise<unknown>} props.reload
 */
export function ThemeEditor({ theme, limits, filters, reload }) {
  // The theme as it was opened: the server refuses the save if somebody has changed it since.
  const [saved] = useState(theme);
  const [draft, setDraft] = useState({
    name: saved?.name ?? null,
    description: saved?.description ?? "",
    query: saved?.query ?? "",
    needs: saved?.needs ?? "either",
  });
  const { busy, error, run, clear } = useAction();
  const leave = useLeaving(saved?.name, reload);
  const first = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => first.current?.focus(), []);

  const [description, query] = [draft.description.trim(), draft.query.trim() && draft.query];
  const hasMeaning = Boolean(description || saved?.kept);
  const rule = {
    ...(description && { description }),
    ...(query && { query }),
    ...(hasMeaning && query && { needs: draft.needs }),
  };
  const trial = usePreview(hasMeaning || query ? { ...rule, name: saved?.name } : null, filters);
  // Until a name is typed, the first of the words are the name.
  const name = draft.name ?? (description.split(/[,;]/)[0] ?? "").slice(0, limits.name);

  /** @param {Partial<typeof draft>} changes */
  function change(changes) {
    clear();
    setDraft((last) => ({ ...last, ...changes }));
  }
  /** @param {"name" | "description" | "needs"} field */
  const typed = (field) => (/** @type {FieldEvent} */ event) =>
    change({ [field]: event.currentTarget.value });
  async function save() {
    const guard = queryString({ from: saved?.name ?? "", expect: saved?.digest ?? "new" });
    /** @type {Rule} */
    const answer = await send(
      "PUT",
      `themes/${encodeURIComponent(name.trim() || " ")}${guard}`,
      rule,
    );
    await leave(`Saved “${answer.name}”.`, answer.name);
  }
  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    run(save);
  }

  const back = saved ? toTheme(saved) : ALL_THEMES;
  const needs = Object.entries(NEEDS).map(
    ([value, text]) => html`
      <label class="tick">
        <input type="radio" name="needs" value=${value} checked=${draft.needs === value} onChange=${typed("needs")} />${text}
      </label>
    `,
  );
  const hint = saved?.kept
    ? "Leave this empty to go on using the posts that it was kept with."
    : "A few plain words. It finds posts that mean the same, however they put it.";
  return html`
    <div class="stack">
      <${ThemeHead} title=${saved ? "Edit the theme" : "New theme"} back=${back} backLabel=${saved?.name ?? "All themes"}>
        ${saved && html`<${Removal} theme=${saved} onRemoved=${() => leave(`Removed “${saved.name}”.`, "")} />`}
      <//>
      <div class="theme-editor">
        <form class="card form" onSubmit=${submit}>
          <${Field} label="What is it about?" hint=${hint}>
            <input ref=${first} value=${draft.description} placeholder="e.g. lost or damaged luggage" maxlength=${limits.description} dir="auto" autocomplete="off" onInput=${typed("description")} />
          <//>
          <${QueryField} label="A query, as well or instead" example="e.g. suitcase OR (bag* NEAR/3 lost)" value=${draft.query} fault=${trial.error?.fault ?? null} onChange=${(/** @type {string} */ text) => change({ query: text })} />
          ${hasMeaning && query && html`<div class="field" role="radiogroup" aria-label="It takes in"><span class="field-label">It takes in</span>${needs}</div>`}
          <${Field} label="Name">
            <input required value=${name} maxlength=${limits.name} dir="auto" autocomplete="off" onInput=${typed("name")} />
          <//>
          <${Problem} error=${error?.fault && trial.error?.fault ? null : error} />
          <div class="form-buttons">
            <${Link} class="button" to=${back}>Cancel<//>
            <button class="primary" aria-busy=${busy}>Save</button>
          </div>
          ${saved && html`<p class="note">Last changed by <bdi>${saved.by}</bdi>, ${moment(saved.at)}.</p>`}
        </form>
        <${Preview} trial=${trial} />
      </div>
    </div>
  `;
}

/**
 * Goes on to the theme under its new name or, with none, to the list. A filter on it follows.
 * @param {string | undefined} oldName
 * @param {() => Promise<unknown>} reload
 * @returns {(news: string, name: string) => Promise<void>}
 */
function useLeaving(oldName, reload) {
  const { address, go } = useAddress();
  const { refresh } = useHeartbeat();
  const { forget } = useThemeMarks();
  const toast = useToast();
  return async (news, name) => {
    if (name !== oldName) forget();
    toast(news);
    refresh();
    go(
      { ...toTheme({ name }), ...(address.theme === oldName && { theme: name }) },
      { replace: true },
    );
    await reload();
  };
}

/** @param {{theme: DefinedTheme, onRemoved: () => unknown}} props */
function Removal({ theme: { name, marked_in, marked_out }, onRemoved }) {
  const [asking, setAsking] = useState(false);
  const marks = marked_in + marked_out;
  return html`
    <button onClick=${() => setAsking(true)}>Remove</button>
    <${FormDialog} open=${asking} title="Remove “${name}”?" verb="Remove" destructive onSubmit=${() => removeTheme(name).then(onRemoved)} onClose=${() => setAsking(false)}>
      <p>
        It leaves the filters and the charts, for everybody. Its posts are kept.
        ${marks > 0 && ` What it learnt from ${plural(marks, "mark")} is lost for good.`}
      </p>
    <//>
  `;
}
