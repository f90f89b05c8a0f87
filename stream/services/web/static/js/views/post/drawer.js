// One post, over any view: its labels, what to do about it, and why the model read it so.

import { Dialog } from "../../components/controls.js";
import { Labeller } from "../../components/labeller.js";
import { Empty, ErrorBoundary, Pending } from "../../components/placeholders.js";
import { Byline, PostText } from "../../components/post.js";
import { PostActions } from "../../components/post-actions.js";
import { PostThemes } from "../../components/post-themes.js";
import { useAddress } from "../../hooks/address.js";
import { useKeys } from "../../hooks/keys.js";
import { useLabelling } from "../../hooks/labelling.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";
import { Why } from "./reasons.js";
import { Workings } from "./workings.js";

/** @import { Post } from "../../answers.js" */
/** @import { ListRef } from "../types.js" */

/** @param {{id: string, list: ListRef}} props with an empty `id` it is closed */
export function PostDrawer({ id, list }) {
  const { go } = useAddress();
  const close = () => go({ post: "" });
  useOnChange(id, (last) => id || list.current?.focus(last));

  /** @param {number} by */
  function turn(by) {
    const post = list.current?.neighbour(id, by);
    if (post) go({ post }, { replace: true });
  }
  useKeys(id ? { j: () => turn(+1), k: () => turn(-1) } : {});

  return html`
    <${Dialog} class="drawer" aria-label="Post" open=${Boolean(id)} onDismiss=${close}>
      <div class="drawer-inner">
        <div class="card-head">
          <h2>Post</h2>
          <button onClick=${close}>Close <kbd>Esc</kbd></button>
        </div>
        ${id && html`<${ErrorBoundary} key=${id}><${Details} id=${id} /><//>`}
      </div>
    <//>
  `;
}

/** @param {{id: string}} props */
function Details({ id }) {
  const { address } = useAddress();
  /** Only reasons that wait for the model are asked for again. @returns {boolean} */
  const paused = () => request.answer?.explanation !== null;
  const request = useAnswer("post", { id, q: address.q }, { poll: "beat", paused });
  if (request.error?.status === 404) {
    return html`<${Empty} title="This post is gone">${request.error.message}<//>`;
  }
  if (!request.answer) return html`<${Pending} request=${request} lines=${6} />`;

  const { post, explanation } = request.answer;
  return html`
    <section class="quoted"><${Byline} post=${post} full /><${PostText} post=${post} /></section>
    <${Labels} post=${post} />
    <${PostThemes} post=${post} />
    <section><${PostActions} post=${post} /></section>
    <${Why} post=${post} explanation=${explanation} />
    <${Workings} post=${post} explanation=${explanation} />
  `;
}

/** @param {{post: Post}} props */
function Labels({ post }) {
  const labelling = useLabelling(post, { place: "drawer" });
  useKeys(labelling.keys);
  return html`<section aria-label="Sentiment"><${Labeller} labelling=${labelling} /></section>`;
}
