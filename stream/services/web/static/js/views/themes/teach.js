// Teaching a theme: one post at a time, in or out, beside the marks that it has so far.

import { Link } from "../../components/controls.js";
import { Card, Meter } from "../../components/display.js";
import { Icon } from "../../components/icons.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { Byline, PostText } from "../../components/post.js";
import { count, plural } from "../../format.js";
import { useKeys } from "../../hooks/keys.js";
import { useFocusAfterRemoval } from "../../hooks/lifecycle.js";
import { useAnswer, usePolling } from "../../hooks/polling.js";
import { useThemeMarks } from "../../hooks/theme-marks.js";
import { useToast } from "../../hooks/toast.js";
import { html, useRef, useState } from "../../preact.js";
import { ThemeHead } from "./detail.js";
import { toTheme } from "./table.js";

/** @import { Query } from "../../api.js" */
/** @import { Post } from "../../answers.js" */
/** @import { DefinedTheme, Mark } from "../../types/themes.js" */
/** @typedef {{post: Post, inside: boolean | null}} Turn A skipped post has null. */

const GOOD_AIM = 20;
const [BATCH, LARGEST_BATCH, FEW_LEFT] = [10, 100, 4];

/** @param {{theme: DefinedTheme, filters: Query}} props */
export function ThemeTeacher({ theme, filters }) {
  const { name } = theme;
  const toast = useToast();
  const { mark } = useThemeMarks();
  const saved = useAnswer("theme-marks", { theme: name });
  const [turns, setTurns] = useState(/** @type {Turn[]} */ ([]));
  const [offered, setOffered] = useState(/** @type {Post[]} */ ([]));
  const waiting = offered.filter(({ id }) => !turns.some(({ post }) => post.id === id));
  const [post] = waiting;

  // The server does not know of skips, and offers those posts again.
  const skips = turns.filter(({ inside }) => inside === null).length;
  const limit = String(Math.min(LARGEST_BATCH, BATCH * (1 + Math.ceil(skips / BATCH))));
  const wanted = usePolling(
    "theme-marks/wanted",
    { ...filters, theme: name, limit },
    {
      // The post on the screen stays, or a key meant for it would mark another.
      onAnswer: ({ posts }) =>
        setOffered(post ? [post, ...posts.filter(({ id }) => id !== post.id)] : posts),
    },
  );

  /** @type {(id: string, inside: boolean | null) => Promise<boolean>} */
  async function save(id, inside) {
    const error = await mark(name, id, inside);
    if (error) toast(`Not saved. ${error.message}`);
    else saved.reload();
    return !error;
  }
  /** @param {Turn} turn */
  function takeBack(turn) {
    setTurns((all) => all.filter((each) => each !== turn));
    setOffered((all) => [turn.post, ...all.filter(({ id }) => id !== turn.post.id)]);
  }
  /** @param {boolean | null} inside */
  async function answer(inside) {
    if (!post) return;
    const turn = { post, inside };
    setTurns((all) => [...all, turn]);
    if (inside !== null && !(await save(post.id, inside))) takeBack(turn);
    else if (waiting.length <= FEW_LEFT) wanted.reload();
  }
  function undo() {
    const turn = turns.at(-1);
    if (!turn) return;
    takeBack(turn);
    if (turn.inside !== null) save(turn.post.id, null);
  }
  useKeys({ y: () => answer(true), n: () => answer(false), s: () => answer(null), u: undo });

  /** @type {(inside: boolean | null) => (event: MouseEvent) => unknown} A double click is one answer. */
  const click = (inside) => (event) => event.detail > 1 || answer(inside);
  const nothing =
    wanted.busy || wanted.error
      ? html`<${Pending} request=${wanted} />`
      : html`<${Empty} title="No more posts to ask about">Choose a longer period, or fewer filters, for more.<//>`;
  const isExact = !theme.description && !theme.kept;
  const note = isExact
    ? "It is a query alone, so a mark changes only that post. Give it a few words, and it will learn"
    : "These are the posts that it is least sure of. Each answer improves it, on earlier posts too";
  return html`
    <div class="stack">
      <${ThemeHead} title="Teach “${name}”" note=${note} back=${toTheme(theme)} backLabel=${name}>
        <${Link} class="button" to=${toTheme(theme)}>Done<//>
      <//>
      <div class="columns">
        <section class="card teacher" aria-label="Teach">
          <div class="card-head"><h2>Is this about <bdi>“${name}”</bdi>?</h2></div>
          <div aria-live="polite">
            ${post ? html`<div class="quoted"><${Byline} post=${post} /><${PostText} post=${post} /></div>` : nothing}
          </div>
          <div class="teacher-buttons">
            <button class="answer-button positive" onClick=${click(true)}><${Icon} name="check" />Yes <kbd aria-hidden="true">y</kbd></button>
            <button class="answer-button negative" onClick=${click(false)}><${Icon} name="close" />No <kbd aria-hidden="true">n</kbd></button>
            <button onClick=${click(null)}>Skip <kbd aria-hidden="true">s</kbd></button>
            <button aria-disabled=${!turns.length} onClick=${undo}>Undo <kbd aria-hidden="true">u</kbd></button>
          </div>
        </section>
        ${saved.answer ? html`<${Marks} marks=${saved.answer.marks} onChange=${save} />` : html`<div class="card"><${Pending} request=${saved} /></div>`}
      </div>
    </div>
  `;
}

/** @param {{marks: Mark[], onChange: (id: string, inside: boolean | null) => unknown}} props */
function Marks({ marks, onChange }) {
  const rows = useRef(/** @type {HTMLElement | null} */ (null));
  useFocusAfterRemoval(rows, "li:first-child button");
  const inside = marks.filter((each) => each.inside).length;
  const advice =
    marks.length < GOOD_AIM
      ? `Aim for ${GOOD_AIM}: ${count(GOOD_AIM - marks.length)} to go.`
      : "That is enough for most themes. More will still help.";
  const items = marks.map(
    ({ id, inside, by, post }) => html`
      <li key=${id}>
        <button class="verdict ${inside ? "positive" : "negative"}" title="Marked by ${by}. Click to change it." onClick=${() => onChange(id, !inside)}>
          ${inside ? "Yes" : "No"}
        </button>
        ${post ? html`<${PostText} post=${post} />` : html`<span class="note">This post has expired.</span>`}
        <button class="icon" aria-label="Withdraw this mark" title="Withdraw this mark" onClick=${(/** @type {MouseEvent} */ event) => event.detail > 1 || onChange(id, null)}>
          <${Icon} name="close" />
        </button>
      </li>
    `,
  );
  return html`
    <${Card} title=${plural(marks.length, "mark")} note="${count(inside)} yes, ${count(marks.length - inside)} no">
      <div class="marks-aim"><${Meter} share=${marks.length / GOOD_AIM} /><p class="note">${advice}</p></div>
      <ol class="theme-marks" ref=${rows}>${items}</ol>
    <//>
  `;
}
