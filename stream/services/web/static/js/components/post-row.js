// One post in a list, with the copies that are folded into it.

import { count, plural } from "../format.js";
import { useActing } from "../hooks/acting.js";
import { useKeyHandler } from "../hooks/keys.js";
import { useLabelling } from "../hooks/labelling.js";
import { useAnswer } from "../hooks/polling.js";
import { usePostThemes } from "../hooks/theme-marks.js";
import { html, useState } from "../preact.js";
import { ActingButtons, HandlingMarks } from "./acting.js";
import { Link } from "./controls.js";
import { Icon } from "./icons.js";
import { Labeller } from "./labeller.js";
import { Pending } from "./placeholders.js";
import { Byline, PostText, Verdicts } from "./post.js";
import { ThemeTags } from "./post-themes.js";

/** @import { Query } from "../api.js" */
/** @import { Post } from "../answers.js" */

const MOST_COPIES = "100";

/** @param {{post: Post, filters: Query}} props the filters are those of its list */
export function PostRow({ post, filters }) {
  const labelling = useLabelling(post);
  const acting = useActing(post);
  const marking = usePostThemes(post);
  const [isUnfolded, setUnfolded] = useState(false);
  const unfold =
    post.copies > 1 &&
    html`
      <button class="small copies-toggle" aria-expanded=${isUnfolded} onClick=${() => setUnfolded(!isUnfolded)}>
        <${Icon} name="copies" />Posted ${count(post.copies)} times
      </button>
    `;
  return html`
    <li class="post" onKeyDown=${useKeyHandler({ ...labelling.keys, ...acting.keys, ...marking.keys })}>
      <${Byline} post=${post} />
      <${Link} class="open" to=${{ post: post.id }}><${PostText} post=${post} /><//>
      <${ActingButtons} acting=${acting} compact />
      <div class="post-foot">
        <${Verdicts} post=${post} brand=${filters.brand} labels=${filters.labels}>
          <${ThemeTags} marking=${marking} />${unfold}<${HandlingMarks} post=${post} />
        <//>
        <${Labeller} labelling=${labelling} />
      </div>
      ${unfold && isUnfolded && html`<${Copies} post=${post} filters=${filters} />`}
    </li>
  `;
}

/** @param {{post: Post, filters: Query}} props */
function Copies({ post, filters }) {
  const query = { ...filters, fold: "", copies_of: post.id, order: "reach", limit: MOST_COPIES };
  const request = useAnswer("posts", query, { poll: "change" });
  if (!request.answer) return html`<${Pending} request=${request} lines=${2} />`;
  const others = request.answer.posts.filter(({ id }) => id !== post.id);
  const unlisted = request.answer.next ? post.copies - 1 - others.length : 0;
  const rows = others.map(
    (copy) => html`
      <li key=${copy.id}>
        <${Byline} post=${copy} />
        <${Link} to=${{ post: copy.id }}>Open<//>
      </li>
    `,
  );
  return html`
    <ol class="copies" aria-label="Copies">
      ${rows}
      ${unlisted > 0 && html`<li class="note">And ${plural(unlisted, "other")}, of less reach.</li>`}
    </ol>
  `;
}
