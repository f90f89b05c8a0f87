// All that can be done about an open post, and what the team has done so far.

import { count, moment } from "../format.js";
import { useActing } from "../hooks/acting.js";
import { useKeys } from "../hooks/keys.js";
import { usePerson } from "../hooks/person.js";
import { useAnswer } from "../hooks/polling.js";
import { html, useRef, useState } from "../preact.js";
import { ActingButtons } from "./acting.js";
import { Avatar } from "./avatar.js";
import { Problem } from "./forms.js";

/** @import { Post } from "../answers.js" */
/** @import { Acting } from "../hooks/acting.js" */

const MARKED = {
  open: "reopened it",
  handled: "marked it handled",
  irrelevant: "marked it irrelevant, which leaves it out of the figures",
};

/** @param {{post: Post}} props */
export function PostActions({ post }) {
  const { answer } = useAnswer("handling", { id: post.id }, { poll: "change" });
  const [withCopies, setWithCopies] = useState(true);
  const others = (answer?.copies ?? 1) - 1;
  const copies = withCopies && others > 0;
  const acting = useActing(post, { loaded: answer ?? post, copies, quiet: true });
  useKeys(acting.keys);

  const alsoCopies = html`
    <label class="tick">
      <input type="checkbox" checked=${withCopies} onChange=${() => setWithCopies(!withCopies)} />
      Mark its ${others === 1 ? "copy" : `${count(others)} copies`} too
    </label>
  `;
  return html`
    <div class="post-actions">
      <${ActingButtons} acting=${acting} />
      ${acting.mayAct && others > 0 && alsoCopies}
      <${Activity} acting=${acting} />
      ${acting.mayAct && html`<${NewNote} acting=${acting} />`}
      <${Problem} error=${acting.error} />
      ${post.author && html`<${Muting} acting=${acting} author=${post.author} />`}
    </div>
  `;
}

/** @param {{acting: Acting}} props */
function Activity({ acting: { mark, assignment, notes, mayAct, removeNote } }) {
  const { name, may } = usePerson();
  const entries = [
    ...(mark ? [{ ...mark, id: "mark", did: MARKED[mark.status], text: "" }] : []),
    ...(assignment
      ? [{ ...assignment, id: "to", did: `assigned it to ${assignment.to ?? "nobody"}`, text: "" }]
      : []),
    ...notes.map((note) => ({ ...note, did: "" })),
  ].sort((one, other) => Date.parse(one.at) - Date.parse(other.at));

  const items = entries.map(({ id, by, at, did, text }) => {
    const removable = text && mayAct && (by === name || may("admin"));
    return html`
      <li key=${id}>
        <${Avatar} name=${by} />
        <div>
          <b><bdi>${by}</bdi></b> ${did} <time class="note" datetime=${at}>${moment(at)}</time>
          ${removable && html`<button class="plain" onClick=${() => removeNote(id)}>Remove note</button>`}
          ${text && html`<p class="text" dir="auto">${text}</p>`}
        </div>
      </li>
    `;
  });
  return html`
    <ol class="activity" aria-label="What the team has done" aria-live="polite">${items}</ol>
    ${!mayAct && !items.length && html`<p class="note">Nobody has acted on this post.</p>`}
  `;
}

/** @param {{acting: Acting}} props */
function NewNote({ acting }) {
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useKeys({ n: () => field.current?.focus() });

  /** @param {Event} event */
  async function add(event) {
    event.preventDefault();
    const input = field.current;
    const text = input?.value ?? "";
    // What was typed while the note was being saved stays.
    if (input && text.trim() && (await acting.addNote(text)))
      input.value = input.value.replace(text, "");
  }
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) add(event);
    if (event.key !== "Escape" || !field.current?.value) return;
    event.preventDefault(); // Closing the post would lose the draft.
    field.current?.form?.querySelector("button")?.focus();
  }
  return html`
    <form class="new-note" onSubmit=${add}>
      <textarea ref=${field} rows="1" dir="auto" aria-label="Note" placeholder="Add a note for the team"
        onKeyDown=${onKeyDown} />
      <button>Add note</button>
    </form>
  `;
}

/** @param {{acting: Acting, author: string}} props */
function Muting({ acting: { muted, mayAct, toggleMute }, author }) {
  const effect = muted
    ? "This author is muted: their posts are out of the lists and figures."
    : mayAct && "Their posts, past and future, leave the lists and figures.";
  const button = html`
    <button class="plain" onClick=${toggleMute}>${muted ? "Unmute" : "Mute"} <bdi>${author}</bdi></button>
  `;
  return effect && html`<p class="muting note">${mayAct && button} ${effect}</p>`;
}
