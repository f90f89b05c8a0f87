// Choosing or dropping a file, and sending it to the server.

import { ApiError, queryString } from "../../api.js";
import { classNames } from "../../components/controls.js";
import { Problem } from "../../components/forms.js";
import { count } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useWindowEvent } from "../../hooks/lifecycle.js";
import { html, useRef, useState } from "../../preact.js";

/** @param {{maxBytes: number, onUploaded: () => Promise<void>}} props */
export function FilePicker({ maxBytes, onUploaded }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const underWay = useRef(/** @type {XMLHttpRequest | null} */ (null));
  const [progress, setProgress] = useState({ name: "", share: 0 });
  const [isOver, setOver] = useState(false);
  const { busy, error, run } = useAction();
  const limit = `${count(maxBytes / 1e6)} MB`;

  /** @param {File[]} files */
  async function upload([file, ...others]) {
    if (!file) return;
    if (others.length) throw new ApiError("Upload one file at a time.", null);
    if (file.size > maxBytes) {
      throw new ApiError(
        `${file.name} is over the limit of ${limit}. Split it into smaller files.`,
        413,
      );
    }
    setProgress({ name: file.name, share: 0 });
    underWay.current = new XMLHttpRequest();
    await put(underWay.current, file, (share) => setProgress({ name: file.name, share }));
    await onUploaded();
  }

  function onChosen() {
    const files = [...(input.current?.files ?? [])];
    if (input.current) input.current.value = ""; // So that the same file can be chosen again.
    run(() => upload(files));
  }

  // A file dropped beside the box would otherwise replace the page, so the whole window takes it.
  useWindowEvent("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(true);
  });
  useWindowEvent("dragleave", () => setOver(false));
  useWindowEvent("drop", (event) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    setOver(false);
    if (!files.length) return;
    event.preventDefault();
    run(() => upload(files));
  });

  const onClick = () => (busy ? underWay.current?.abort() : input.current?.click());
  return html`
    <div class=${classNames("drop-zone", isOver && "over")}>
      <strong>${busy ? `Uploading ${progress.name}` : "Drop a file of posts here"}</strong>
      ${
        busy
          ? html`<progress aria-label="Uploaded" value=${progress.share} />`
          : html`<span class="note">CSV, Excel, JSON, Parquet or plain text, up to ${limit}. You see a preview before anything is imported.</span>`
      }
      <button type="button" class=${busy ? undefined : "primary"} onClick=${onClick}>
        ${busy ? "Cancel" : "Choose a file"}
      </button>
      <input type="file" hidden ref=${input} onChange=${onChosen} />
    </div>
    <${Problem} error=${error} />
  `;
}

/**
 * `fetch` tells nothing of an upload's progress. An aborted request resolves.
 * @type {(request: XMLHttpRequest, file: File, onShare: (share: number) => void) => Promise<unknown>}
 */
const put = (request, file, onShare) =>
  new Promise((resolve, reject) => {
    request.open("PUT", `api/uploads${queryString({ name: file.name })}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => onShare(event.loaded / (event.total || 1));
    request.onabort = resolve;
    request.onerror = () => reject(new ApiError("The file could not be sent. Try again.", null));
    request.onload = () => {
      const { status, response } = request;
      if (status < 300) resolve(response);
      else reject(new ApiError(response?.error ?? `The server answered ${status}.`, status));
    };
    request.send(file);
  });
