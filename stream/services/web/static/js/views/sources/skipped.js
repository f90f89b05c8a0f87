// The rows of a file that give no post.

import { count, plural } from "../../format.js";
import { html } from "../../preact.js";

/** @import { UploadedFile } from "../../types/sources.js" */

/** @param {{upload: UploadedFile, verb?: string}} props */
export function SkippedRows({ upload: { id, account }, verb = "" }) {
  const kinds = Object.entries(account?.skipped ?? {});
  const total = kinds.reduce((sum, [, rows]) => sum + rows, 0);
  if (!account || !total) return null;
  const reasons = kinds.map(([kind, rows]) => `${kind}: ${count(rows)}`).join(" · ");
  const rows = account.first_skipped.map(
    ({ line, kind, problem }) => html`<li><b>Row ${count(line)}</b> ${kind}. ${problem}</li>`,
  );
  return html`
    <details class="more-options skipped">
      <summary>${plural(total, "row")} ${verb} left out <span class="note">${reasons}</span></summary>
      <ol>${rows}</ol>
      <a href="api/uploads/${id}/skipped.csv" download>Download the whole list</a>
    </details>
  `;
}
