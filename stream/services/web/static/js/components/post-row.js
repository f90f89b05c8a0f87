// One post in a list.

import { useKeyHandler } from "../hooks/keys.js";
import { useLabelling } from "../hooks/labelling.js";
import { usePerson } from "../hooks/person.js";
import { html } from "../preact.js";
import { Link } from "./controls.js";
import { Labeller } from "./labeller.js";
import { Byline, PostText, Verdicts } from "./post.js";

/** @import { Query } from "../api.js" */
/** @import { Post } from "../answers.js" */
/** @import { KeyActions } from "../hooks/keys.js" */
/** @import { Children } from "../preact.js" */

/**
 * @param {object} props
 * @param {Post} props.post
 * @param {Query} props.filters those of its list
 * @param {(post: Post) => Children} [props.actions] in place of the buttons that label it
 * @param {(post: Post) => KeyActions} [props.keys]
 */
export function PostRow({ post, filters, actions, keys }) {
  const labelling = useLabelling(post, { compact: true });
  const mayLabel = usePerson().may("editor") && !actions;
  const onKeyDown = useKeyHandler({ ...(mayLabel && labelling.keys), ...keys?.(post) });
  return html`
    <li class="post" onKeyDown=${onKeyDown}>
      <${Byline} post=${post} />
      <${Link} class="open" to=${{ post: post.id }}><${PostText} post=${post} /><//>
      <div class="post-foot">
        <${Verdicts} post=${post} brand=${filters.brand} />
        ${actions && html`<div class="row-actions">${actions(post)}</div>`}
        ${mayLabel && html`<${Labeller} labelling=${labelling} />`}
      </div>
    </li>
  `;
}
