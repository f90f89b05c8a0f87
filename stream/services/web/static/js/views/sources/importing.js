// An import under way, and how it ended.

import { send } from "../../api.js";
import { Link } from "../../components/controls.js";
import { Problem } from "../../components/forms.js";
import { count, plural } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { html } from "../../preact.js";
import { SkippedRows } from "./skipped.js";

/** @import { StepProps } from "./preview.js" */

/** @param {StepProps} props */
export function Importing({ upload, onChange, onDiscard }) {
  const { busy, error, run } = useAction();
  const { state, read, sent, visible } = upload;
  const total = upload.account?.posts ?? 0;
  const path = `uploads/${upload.id}/import`;
  const stages = Object.entries({ Read: read, Sent: sent, "On the page": visible }).map(
    ([name, posts]) => html`
      <span>${name}</span>
      <progress aria-label=${name} max=${total || 1} value=${posts} />
      <span class="number">${count(posts)} of ${count(total)}</span>
    `,
  );
  const cancel = () => run(() => send("DELETE", path).then(onChange));
  const again = () => run(() => send("POST", path, {}).then(onChange));
  const buttons =
    state === "importing"
      ? html`<button type="button" key="cancel" aria-busy=${busy} onClick=${cancel}>Cancel the import</button>`
      : html`
          <button type="button" onClick=${() => run(onDiscard)}>Upload another file</button>
          ${
            state === "sent"
              ? html`<${Link} class="button" to=${{ view: "", period: "all", from: "", to: "" }}>See the posts<//>`
              : html`<button type="button" class="primary" onClick=${again}>Import the rest</button>`
          }
        `;
  return html`
    <div class="upload-head"><h3>${upload.name}</h3></div>
    <p role="status">${outcome(upload)}</p>
    ${
      upload.error &&
      html`
        <p class="failure" role="alert">The desk could not take the rest. Try again in a moment.</p>
        <details class="more-options"><summary>Details</summary>${upload.error}</details>
      `
    }
    <div class="import-stages">${stages}</div>
    <${SkippedRows} upload=${upload} />
    <${Problem} error=${error} />
    <div class="form-buttons">${buttons}</div>
  `;
}

/** @param {StepProps["upload"]} upload */
function outcome({ state, sent, visible, account }) {
  const posts = plural(sent, "post");
  if (state === "importing") return "Importing. You can leave this page, and it carries on.";
  if (state !== "sent") {
    return `The import stopped after ${posts}. What was sent stays, and will not count twice.`;
  }
  const repeats = account?.findings.repeats ?? 0;
  const besides = repeats ? ` ${plural(repeats, "more row")} had the id of one of them.` : "";
  const distinct = plural(sent - repeats, "post");
  return visible < sent
    ? `Sent ${distinct}.${besides} Posts appear on the page as they are scored.`
    : `Imported ${distinct}.${besides}`;
}
