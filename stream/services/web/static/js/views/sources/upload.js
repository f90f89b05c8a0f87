// Uploading a file, in three steps: choose it, check how it is read, and import it.

import { send } from "../../api.js";
import { Pending } from "../../components/placeholders.js";
import { useLatest, useOnChange } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { FilePicker } from "./file-picker.js";
import { Importing } from "./importing.js";
import { Preview } from "./preview.js";

const PROGRESS_MS = 500;
const LOST =
  "The desk no longer has your file, perhaps because it was restarted. Upload it again: posts that were already imported count only once.";

/** @param {{onDone?: () => void}} props called once all of a file's posts have been sent */
export function Upload({ onDone }) {
  const request = useAnswer("uploads", {}, { poll: "beat" });
  const { answer, reload } = request;
  const upload = answer?.uploads.at(-1);
  const isUnsent = ["checking", "ready", "refused"].includes(upload?.state ?? "");

  const latest = useLatest(request);
  const isMoving = upload?.state === "checking" || upload?.state === "importing";
  useLayoutEffect(() => {
    if (!isMoving) return;
    const timer = setInterval(() => latest.current.busy || latest.current.reload(), PROGRESS_MS);
    return () => clearInterval(timer);
  }, [isMoving]);

  const [isLost, setLost] = useState(false);
  const unfinished = useRef("");
  useOnChange(answer, () => {
    if (!answer) return;
    if (upload?.state === "sent" && unfinished.current) onDone?.();
    if (upload || unfinished.current) setLost(!upload);
    unfinished.current = upload && upload.state !== "sent" ? upload.id : "";
  });

  // The button that led to the next step is gone, and the keyboard's place with it.
  const region = useRef(/** @type {HTMLElement | null} */ (null));
  useOnChange(answer && `${upload?.id} ${isUnsent} ${upload?.state === "importing"}`, (before) => {
    if (before && document.activeElement === document.body) region.current?.focus();
  });

  if (!answer) return html`<${Pending} request=${request} />`;
  if (answer.refusal) return html`<p class="lead-in">${answer.refusal}</p>`;

  async function discard() {
    unfinished.current = "";
    await send("DELETE", `uploads/${upload?.id}`).then(reload);
  }
  const shared = { key: upload?.id, upload, onChange: reload, onDiscard: discard };
  const step = !upload
    ? html`<${FilePicker} maxBytes=${answer.max_bytes} onUploaded=${reload} />`
    : html`<${isUnsent ? Preview : Importing} ...${shared} onlyBrands=${answer.only_brands} />`;
  return html`
    <section class="upload" aria-label="Upload" tabindex="-1" ref=${region}>
      ${isLost && html`<p class="failure" role="alert">${LOST}</p>`}
      ${step}
    </section>
  `;
}
