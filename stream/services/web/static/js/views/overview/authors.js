// Who writes the listed posts. Each name filters the page.

import { ApiError, asApiError } from "../../api.js";
import { Link, Segments } from "../../components/controls.js";
import { Card } from "../../components/display.js";
import { Icon } from "../../components/icons.js";
import { Pending } from "../../components/placeholders.js";
import { count, plural, roughly } from "../../format.js";
import { muteAuthor } from "../../hooks/acting.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useFocusAfterRemoval, useFocusThroughReorder } from "../../hooks/lifecycle.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { html, useRef, useState } from "../../preact.js";

/** @import { Query } from "../../api.js" */
/** @import { Author } from "../../answers.js" */

const SIDES = /** @type {const} */ (["negative", "neutral", "positive"]);
const ORDERS = [
  ["posts", "Posts"],
  ["reach", "Reach"],
];

/** @param {{filters: Query}} props */
export function AuthorsCard({ filters }) {
  const [order, setOrder] = useState("posts");
  const rows = useRef(/** @type {HTMLElement | null} */ (null));
  // A name must not move away from a pointer that is about to click it.
  const paused = () => Boolean(rows.current?.matches(":has(a:hover)"));
  const request = useAnswer("authors", { ...filters, order }, { poll: "change", paused });
  useFocusThroughReorder();
  useFocusAfterRemoval(rows, "li:first-child a");

  const authors = request.answer?.authors;
  const list = authors?.length
    ? html`
        <ol class="authors" ref=${rows} aria-busy=${request.busy || undefined}>
          ${authors.map((each) => html`<${AuthorRow} key=${each.author} author=${each} />`)}
        </ol>
      `
    : html`<p class="nothing">No author is named in these posts.</p>`;
  const tools = html`<${Segments} label="Rank authors by" choices=${ORDERS} chosen=${order} onChoose=${setOrder} />`;
  return html`
    <${Card} title="Top authors" note=${tools}>
      ${authors ? list : html`<${Pending} request=${request} lines=${4} />`}
    <//>
  `;
}

/** @param {{author: Author}} props */
function AuthorRow({ author }) {
  const name = author.author;
  const { author: filtered, status } = useAddress().address;
  const chosen = filtered === name;
  const mayMute = usePerson().may("editor") && status !== "muted";
  const split = SIDES.map((side) => `${count(author[side])} ${side}`).join(", ");
  return html`
    <li>
      <div>
        <${Link} to=${{ author: chosen ? "" : name }} aria-current=${chosen || undefined}><bdi>${name}</bdi><//>
        <span class="note">
          ${plural(author.posts, "post")}${author.reach > 0 && `, reach ${roughly(author.reach)}`}
        </span>
      </div>
      <span class="meter split" role="img" aria-label=${split} title=${split}>
        ${SIDES.map((side) => author[side] > 0 && html`<span class=${side} style=${{ flexGrow: author[side] }} />`)}
      </span>
      ${mayMute && html`<${Mute} author=${name} />`}
    </li>
  `;
}

/** @param {{author: string}} props */
function Mute({ author }) {
  const toast = useToast();
  const { refresh } = useHeartbeat();

  /** @param {boolean} muted */
  async function save(muted) {
    const outcome = await muteAuthor(author, muted).finally(refresh).catch(asApiError);
    if (outcome instanceof ApiError) toast(outcome.message);
    else if (muted) toast(`Muted ${author}, whose posts leave the figures.`, () => save(false));
    else toast(`${author} counts again.`);
  }
  // After the first click of a double click, the next author may have moved under the pointer.
  const onClick = (/** @type {MouseEvent} */ event) => event.detail > 1 || save(true);
  return html`
    <button class="icon" aria-label="Mute ${author}" title="Mute this author" onClick=${onClick}>
      <${Icon} name="mute" />
    </button>
  `;
}
