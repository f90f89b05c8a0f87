// The first posts of an uploaded file, what the reader doubts, and the button that imports it.

import { ApiError, asApiError, send } from "../../api.js";
import { Table, Verdict } from "../../components/display.js";
import { Problem } from "../../components/forms.js";
import { Loading } from "../../components/placeholders.js";
import { moment, NONE, percent, plural } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { html, useRef, useState } from "../../preact.js";
import { ColumnChoices, LabelChoices } from "./choices.js";
import { SkippedRows } from "./skipped.js";

/** @import { Account, Choices, ShownPost, UploadedFile } from "../../types/sources.js" */
/**
 * @typedef {object} StepProps
 * @property {UploadedFile} upload
 * @property {boolean} onlyBrands Whether the desk drops posts that name no brand.
 * @property {() => Promise<void>} onChange
 * @property {() => Promise<void>} onDiscard
 */

const DAYS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {StepProps} props */
export function Preview({ upload, onlyBrands, onChange, onDiscard }) {
  const { account, state } = upload;
  const [choices, setChoices] = useState(upload.choices);
  const [isRandom, setRandom] = useState(false);
  const [unsaved, setUnsaved] = useState(0);
  const [refusal, setRefusal] = useState(/** @type {ApiError | null} */ (null));
  const { busy, error, run } = useAction();
  const saving = useRef(Promise.resolve());

  /** One at a time, so that the server ends with the last choice. @param {Partial<Choices>} changes */
  function choose(changes) {
    const chosen = { ...choices, ...changes };
    setChoices(chosen);
    setUnsaved((number) => number + 1);
    saving.current = saving.current.then(async () => {
      const outcome = await send("PUT", `uploads/${upload.id}`, chosen).catch(asApiError);
      setRefusal(outcome instanceof ApiError ? outcome : null);
      await onChange();
      setUnsaved((number) => number - 1);
    });
  }

  const isChecking = state === "checking" || unsaved > 0;
  const isReady = state === "ready" && !isChecking && !refusal;
  const body = { labels_are_random: isRandom };
  const start = () => run(() => send("POST", `uploads/${upload.id}/import`, body).then(onChange));
  const form = { choices, findings: account?.findings, onChoose: choose };
  const hasPosts = account && state !== "refused";
  return html`
    <div class="upload-head">
      <h3>${upload.name}</h3>
      <span class="note" role="status">
        ${isChecking ? `Checking the file: ${percent(upload.share_checked)}` : isReady && account && extent(account)}
      </span>
    </div>
    ${!isChecking && upload.error && html`<p class="failure" role="alert">${upload.error} Nothing was imported.</p>`}
    ${account ? html`<${ColumnChoices} ...${form} />` : isChecking && html`<${Loading} />`}
    ${hasPosts && html`<${FirstPosts} posts=${account.first} isStale=${isChecking} />`}
    ${hasPosts && html`<${Doubts} account=${account} onlyBrands=${onlyBrands} />`}
    ${hasPosts && html`<${SkippedRows} upload=${upload} verb="will be" />`}
    ${account && html`<${LabelChoices} ...${form} counts=${isReady ? account.labels : {}} isRandom=${isRandom} onRandom=${setRandom} />`}
    <${Problem} error=${error ?? refusal} />
    <div class="form-buttons">
      <button type="button" onClick=${() => run(onDiscard)}>Choose another file</button>
      <button type="button" class="primary" aria-busy=${busy} aria-disabled=${!isReady} onClick=${() => isReady && start()}>
        ${isReady && account ? `Import ${plural(account.posts - account.findings.repeats, "post")}` : "Import"}
      </button>
    </div>
  `;
}

/** @param {Account} account */
function extent({ posts, deletes, earliest, latest }) {
  const days = earliest && latest && DAYS.formatRange(new Date(earliest), new Date(latest));
  const parts = [
    plural(posts, "post"),
    days,
    deletes && `${plural(deletes, "deleted post")} to remove`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {{posts: ShownPost[], isStale: boolean}} props */
function FirstPosts({ posts, isStale }) {
  /** @type {[keyof ShownPost, string, (value: string) => unknown][]} */
  const fields = [
    ["text", "Text", (text) => html`<span class="preview-text" dir="auto">${text}</span>`],
    ["created_at", "Date", moment],
    ["author", "Author", (author) => html`<span class="preview-short">${author}</span>`],
    ["url", "Link", (url) => html`<span class="preview-short">${url}</span>`],
    ["label", "Sentiment", (label) => html`<${Verdict} label=${label} />`],
  ];
  const columns = fields
    .filter(([key]) => posts.some((post) => post[key]))
    .map(([key, name, show]) => ({
      name,
      cell: (/** @type {ShownPost} */ post) => (post[key] ? show(post[key]) : NONE),
    }));
  return (
    posts.length > 0 &&
    html`
      <div class="preview" role="group" aria-label="The first posts" aria-busy=${isStale}>
        <${Table} columns=${columns} rows=${posts} />
      </div>
    `
  );
}

/** @param {{account: Account, onlyBrands: boolean}} props */
function Doubts({ account: { notes, undated }, onlyBrands }) {
  const doubts = [
    ...notes,
    undated > 0 && `${plural(undated, "post")} without a date will appear under today's.`,
    onlyBrands && "This desk keeps only posts that name one of your brands.",
  ].filter(Boolean);
  return (
    doubts.length > 0 &&
    html`<ul class="doubts" aria-label="Worth a look">${doubts.map((each) => html`<li>${each}</li>`)}</ul>`
  );
}
