// The muted authors, and bringing one back.

import { ApiError, asApiError } from "../../api.js";
import { Card } from "../../components/display.js";
import { Pending } from "../../components/placeholders.js";
import { moment } from "../../format.js";
import { muteAuthor } from "../../hooks/acting.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { html } from "../../preact.js";

export function MutedAuthors() {
  const request = useAnswer("mutes", {}, { poll: "change" });
  const { refresh } = useHeartbeat();
  const mayAct = usePerson().may("editor");
  const toast = useToast();

  /** @type {(author: string, muted: boolean) => Promise<void>} */
  async function setMuted(author, muted) {
    const outcome = await muteAuthor(author, muted).catch(asApiError);
    if (outcome instanceof ApiError) toast(outcome.message);
    else if (muted) toast("Undone.");
    else toast(`The posts of ${author} count again.`, () => setMuted(author, true));
    request.reload();
    refresh();
  }

  const rows = request.answer?.mutes.map(({ author, by, at }) => {
    const onClick = (/** @type {MouseEvent} */ event) =>
      event.detail > 1 || setMuted(author, false);
    return html`
      <li key=${author}>
        <div class="person">
          <div><bdi>${author}</bdi><span class="note">Muted by ${by}, ${moment(at)}</span></div>
        </div>
        ${mayAct && html`<button aria-label="Unmute ${author}" onClick=${onClick}>Unmute</button>`}
      </li>
    `;
  });
  return html`
    <${Card} title="Muted authors">
      ${rows ? html`<ol class="roll">${rows}</ol>` : html`<${Pending} request=${request} />`}
      ${rows?.length === 0 && html`<p class="card-foot note">Nobody is muted.</p>`}
    <//>
  `;
}
