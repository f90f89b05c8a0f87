// One brand: its form, beside a preview of what it matches.

import { Link } from "../../components/controls.js";
import { FormDialog, Problem } from "../../components/forms.js";
import { moment } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useToast } from "../../hooks/toast.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { differs, draftOf, removeBrand, saveDraft } from "./draft.js";
import { faultIn, RuleFields } from "./fields.js";
import { amountOf, PreviewPanel, useTrial } from "./preview.js";
import { FieldNote } from "./terms.js";

/** @import { Children } from "../../preact.js" */
/** @import { Brand, RuleFault } from "../../types/brands.js" */
/** @import { Draft } from "./draft.js" */

/**
 * The state of a brand's form. `submit` saves it, and then calls `onSaved`.
 * @param {Brand | undefined} saved
 * @param {(name: string) => unknown} onSaved
 * @param {Partial<Draft>} [start]
 */
export function useBrandForm(saved, onSaved, start) {
  const [draft, setDraft] = useState(() => ({ ...draftOf(saved), ...start }));
  const trial = useTrial(draft, saved);
  const { busy, error, run, clear } = useAction();

  /** @param {Partial<Draft>} changes */
  function change(changes) {
    clear();
    setDraft((last) => ({ ...last, ...changes }));
  }
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    if (await run(() => saveDraft(draft, saved))) return onSaved(draft.name.trim());
    const wrong = form.querySelector("[aria-invalid=true]");
    if (wrong instanceof HTMLElement) wrong.focus();
  }
  // A fault in the rule is already shown at its field.
  const shown = error?.status === 400 && trial.fault ? null : error;
  return { draft, change, trial, submit, busy, error: shown };
}

/**
 * @param {{brand?: Brand, editable: boolean, onDone: (name: string) => unknown}} props
 */
export function BrandEditor({ brand, editable, onDone }) {
  // The brand as it was opened: the server refuses the save if somebody has changed it since.
  const [saved] = useState(brand);
  const toast = useToast();
  const hasPosts = Boolean(useHeartbeat().status?.posts);
  const { draft, change, trial, submit, busy, error } = useBrandForm(saved, (name) => {
    toast(`Saved ${name}.${changed && hasPosts ? " Stored posts are being updated." : ""}`);
    return onDone(name);
  });
  const changed = !saved || differs(draft, saved);
  const inFile = saved?.origin === "settings" || Boolean(saved?.replaces);
  const preview = trial.fault ? null : trial.preview;

  const buttons = html`
    <div class="form-buttons">
      ${preview?.posts ? html`<span class="note brand-tally">Posts that match: <b>${amountOf(preview.matches, preview.exact)}</b>. See them below.</span>` : null}
      ${editable && saved?.origin === "page" && html`<${Removal} brand=${saved} onDone=${onDone} />`}
      <${Link} class="button" to=${{ item: "" }}>${editable ? "Cancel" : "Back to all brands"}<//>
      ${editable && html`<button form="brand-form" class="primary" aria-busy=${busy}>Save</button>`}
    </div>
  `;
  return html`
    <div class="brand-editor">
      <section class="card brand-form">
        <div class="card-head">
          <h2><bdi>${saved?.name ?? "New brand"}</bdi></h2>
          ${saved && html`<span class="note">${provenance(saved)}</span>`}
        </div>
        <form id="brand-form" class="form" onSubmit=${submit}>
          <fieldset class="form" disabled=${!editable}>
            <${NameField} label="Name" draft=${draft} change=${change} fault=${faultIn(trial, "name")} fixed=${inFile}>
              ${inFile && "The settings file gives it this name."}
            <//>
            <label class="tick">
              <input type="checkbox" checked=${draft.own} onChange=${() => change({ own: !draft.own })} />
              This is our own brand, not a rival
            </label>
            <${RuleFields} draft=${draft} change=${change} trial=${trial} saved=${saved} />
          </fieldset>
          ${changed && saved?.origin === "settings" && html`<p class="brand-caution waiting">Your rule will be used instead of the settings file’s, until you restore that.</p>`}
          <${Problem} error=${error} />
        </form>
        ${buttons}
      </section>
      <${PreviewPanel} trial=${trial} changed=${changed} />
    </div>
  `;
}

/**
 * It takes the focus as it appears.
 * @param {object} props
 * @param {string} props.label
 * @param {Draft} props.draft
 * @param {(changes: Partial<Draft>) => void} props.change
 * @param {RuleFault | null} props.fault
 * @param {boolean} [props.fixed]
 * @param {Children} props.children its hint
 */
export function NameField({ label, draft, change, fault, fixed, children }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  useLayoutEffect(() => input.current?.focus(), []);
  return html`
    <div class="field">
      <label class="field-label" for="brand-name">${label}</label>
      <input
        id="brand-name"
        ref=${input}
        value=${draft.name}
        required
        readonly=${fixed}
        dir="auto"
        autocomplete="off"
        aria-invalid=${Boolean(fault)}
        aria-describedby="brand-name-note"
        onInput=${() => change({ name: input.current?.value })}
      />
      <${FieldNote} id="brand-name-note" fault=${fault}>${children}<//>
    </div>
  `;
}

/** @param {{brand: Brand, onDone: (name: string) => unknown}} props */
function Removal({ brand: { name, replaces }, onDone }) {
  const [asking, setAsking] = useState(false);
  const toast = useToast();
  async function remove() {
    await removeBrand(name);
    toast(replaces ? `${name} follows the settings file again.` : `Removed ${name}.`);
    await onDone(name);
  }
  return html`
    <button class="brand-removal" onClick=${() => setAsking(true)}>
      ${replaces ? "Restore the file’s rule" : "Remove"}
    </button>
    <${FormDialog}
      open=${asking}
      title=${replaces ? `Restore the rule of ${name}?` : `Remove ${name}?`}
      verb=${replaces ? "Restore" : "Remove"}
      destructive
      onSubmit=${remove}
      onClose=${() => setAsking(false)}
    >
      <p>
        ${
          replaces
            ? "The changes made here are dropped, and the settings file’s rule applies again."
            : "Sources stop collecting it, and it leaves the charts. Its posts, labels and daily totals are kept, and count again if you add a brand of this name."
        }
      </p>
    <//>
  `;
}

/** @param {Brand} brand */
export function provenance({ origin, by, at, replaces }) {
  if (origin === "settings") return "From the settings file";
  const saved = `Saved here by ${by}, ${moment(at ?? "")}`;
  return replaces ? `${saved}, over the settings file` : saved;
}
