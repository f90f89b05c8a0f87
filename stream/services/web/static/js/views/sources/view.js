// Where posts come from: live sources, and files.

import { Card } from "../../components/display.js";
import { Pending } from "../../components/placeholders.js";
import { usePerson } from "../../hooks/person.js";
import { html } from "../../preact.js";
import { KindChoices } from "./add.js";
import { SourceRows, useSources } from "./list.js";
import { Upload } from "./upload.js";

export function SourcesView() {
  const request = useSources();
  const { answer, reload } = request;
  const isAdmin = usePerson().may("admin");
  const note = isAdmin ? "Changes take effect within seconds" : "Only an admin can change these";
  const sources =
    answer &&
    html`
      <${SourceRows} answer=${answer} onChange=${reload} />
      <div class="sources-body">
        ${isAdmin && answer.sources.length > 0 && html`<h3>Add another</h3>`}
        ${!answer.sources.length && html`<p class="lead-in">No live source yet. A source brings in new posts about your brands as they are written.</p>`}
        <${KindChoices} answer=${answer} onAdded=${reload} />
      </div>
    `;
  return html`
    <div class="stack">
      <${Card} title="Live sources" note=${note}>
        ${sources ?? html`<${Pending} request=${request} />`}
      <//>
      <${Card} title="Upload a file" note="Posts keep their own dates">
        <div class="sources-body"><${Upload} /></div>
      <//>
    </div>
  `;
}
