// The buttons that act on a post, and the marks that show what has been done.

import { count, plural } from "../format.js";
import { useActed } from "../hooks/acting.js";
import { usePerson } from "../hooks/person.js";
import { useAnswer } from "../hooks/polling.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { Avatar } from "./avatar.js";
import { Icon } from "./icons.js";
import { Pending } from "./placeholders.js";

/** @import { Post } from "../answers.js" */
/** @import { Acting } from "../hooks/acting.js" */
/** @import { PostStatus } from "../types/team.js" */

const TYPING_PAUSE_MS = 1000;

let menus = 0;

/** @param {{post: Post}} props */
export function HandlingMarks({ post }) {
  const { status, mark, assignee, notes, muted } = useActed(post.id, post);
  const me = usePerson().name;
  const marks = [
    status === "handled" && ["check", `Handled by ${mark?.by}`, "positive"],
    status === "irrelevant" && ["ban", "Irrelevant", "neutral"],
    status === "open" && assignee && ["person", assignee === me ? "Yours" : assignee, "accent"],
    notes.length > 0 && ["note", plural(notes.length, "note"), "neutral"],
    muted && ["mute", "Muted author", "neutral"],
  ];
  return marks.map(
    (each) =>
      each &&
      html`<span class="badge handling ${each[2]}"><${Icon} name=${each[0]} /><bdi>${each[1]}</bdi></span>`,
  );
}

/** @param {{acting: Acting, compact?: boolean}} props `compact` suits a row of a list */
export function ActingButtons({ acting, compact }) {
  if (!acting.mayAct) return null;
  /** @type {(status: PostStatus, icon: string, key: string, verbs: [string, string]) => unknown} */
  function toggle(status, icon, key, [setting, clearing]) {
    const isSet = acting.status === status;
    const [text, verb] = isSet ? [clearing, clearing] : [setting, `Mark ${status}`];
    // After the first click of a double click, the next row may have moved under the pointer.
    const onClick = (/** @type {MouseEvent} */ event) => event.detail > 1 || acting.toggle(status);
    return html`
      <button title="${verb} (${key})" aria-label=${verb} onClick=${onClick}>
        <${Icon} name=${isSet ? "undo" : icon} /><span>${compact ? text : verb}</span>${!compact && html`<kbd>${key}</kbd>`}
      </button>
    `;
  }
  return html`
    <div class=${compact ? "acting small" : "acting"} aria-busy=${acting.busy || undefined}>
      <${AssignMenu} acting=${acting} compact=${compact} />
      ${toggle("handled", "check", "h", ["Handled", "Reopen"])}
      ${toggle("irrelevant", "ban", "x", ["Irrelevant", "Restore"])}
    </div>
  `;
}

/** @param {{acting: Acting, compact?: boolean}} props */
function AssignMenu({ acting, compact }) {
  const [id] = useState(() => `assign-${++menus}`);
  const [opening, setOpening] = useState(0); // Which time it is open, or 0 while it is closed.
  const menu = useRef(/** @type {HTMLElement | null} */ (null));
  const typed = useRef({ text: "", at: 0 });
  const verb = acting.assignee ? "Reassign" : "Assign";

  /** @param {string | null} name */
  function choose(name) {
    menu.current?.hidePopover();
    acting.assign(name);
  }
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    event.stopPropagation(); // The post's own shortcuts must not fire from its menu.
    const choices = [...(menu.current?.querySelectorAll("button") ?? [])];
    const sofar = event.timeStamp - typed.current.at < TYPING_PAUSE_MS ? typed.current.text : "";
    // Typing goes to a name. A space presses the button, unless it is inside a name.
    if (
      event.key.length === 1 &&
      (sofar || event.key !== " ") &&
      !event.ctrlKey &&
      !event.metaKey
    ) {
      event.preventDefault();
      const text = sofar + event.key.toLowerCase();
      typed.current = { text, at: event.timeStamp };
      choices.find((each) => each.value.toLowerCase().startsWith(text))?.focus();
    }
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const here = choices.findIndex((each) => each.matches(":focus"));
    choices.at((here + by) % choices.length)?.focus();
  }
  // The choices stay until it has closed, or the browser would not give the focus back.
  const onBeforeToggle = (/** @type {ToggleEvent} */ event) => {
    if (event.newState === "open") setOpening(opening + 1);
  };
  const onToggle = (/** @type {ToggleEvent} */ event) => {
    if (event.newState === "closed") setOpening(0);
    // After a real click or Enter, the choices were drawn while it was still hidden.
    else if (!menu.current?.matches(":focus-within"))
      menu.current?.querySelector("button")?.focus();
  };

  return html`
    <button ref=${acting.assignButton} popovertarget=${id} title="${verb} (a)" aria-label=${verb}>
      <${Icon} name="person" /><span>${verb}</span>${!compact && html`<kbd>a</kbd>`}
    </button>
    <div id=${id} class="assign-menu" popover="auto" role="group" aria-label="Assign to" ref=${menu}
      ...${{ onKeyDown, onBeforeToggle, onToggle }}>
      ${opening > 0 && html`<${Assignees} key=${opening} current=${acting.assignee} choose=${choose} />`}
    </div>
  `;
}

/** @param {{current: string | null, choose: (name: string | null) => void}} props */
function Assignees({ current, choose }) {
  const me = usePerson().name;
  const request = useAnswer("inbox");
  const first = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => queueMicrotask(() => first.current?.focus()), []);

  const team = request.answer?.assignees.filter((each) => each.assignable);
  const people = [me, ...(team ?? []).map((each) => each.name).filter((name) => name !== me)];
  const choices = people.map((name) => {
    const open = team?.find((each) => each.name === name)?.open;
    return html`
      <button key=${name} value=${name} ref=${name === me ? first : undefined} aria-current=${name === current}
        onClick=${() => choose(name)}>
        <${Avatar} name=${name} /><span><bdi>${name}</bdi>${name === me && " (you)"}</span>
        <small>${open ? `${count(open)} open` : ""}</small>
      </button>
    `;
  });
  return html`
    ${choices}
    ${!team && html`<${Pending} request=${request} lines=${1} />`}
    ${current && html`<button onClick=${() => choose(null)}>Assign to nobody</button>`}
  `;
}
