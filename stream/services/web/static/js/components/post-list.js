// A live list of the posts that match some filters, for any view.

import { count } from "../format.js";
import { useAddress } from "../hooks/address.js";
import { useKeys } from "../hooks/keys.js";
import { useOnChange } from "../hooks/lifecycle.js";
import { useListing } from "../hooks/listing.js";
import { html, useImperativeHandle, useLayoutEffect, useRef } from "../preact.js";
import { Card } from "./display.js";
import { Empty, Pending } from "./placeholders.js";
import { PostRow } from "./post-row.js";

/** @import { Query } from "../api.js" */
/** @import { PostRoute } from "../hooks/listing.js" */
/** @import { Children } from "../preact.js" */
/** @import { ListRef } from "../views/types.js" */

/**
 * @param {object} props
 * @param {Query} props.filters the parameters of `GET /api/posts`
 * @param {PostRoute} [props.route] another that takes those parameters
 * @param {ListRef} props.list lets the drawer step through these posts
 * @param {string} [props.title]
 * @param {Children} [props.tools] beside the title
 * @param {Children} [props.empty] in place of no posts
 * @param {Children} [props.children] above the rows
 */
export function PostList({
  filters,
  route = "posts",
  list,
  title = "Posts",
  tools,
  empty,
  children,
}) {
  const { address } = useAddress();
  const rows = useRef(/** @type {HTMLElement | null} */ (null));
  const isReading = () => Boolean(address.post || rows.current?.matches(":hover, :focus-within"));
  const { listing, request, showMore } = useListing(route, filters, isReading);
  const posts = listing?.posts ?? [];

  const focusedRow = () =>
    [...(rows.current?.children ?? [])].findIndex((row) => row.contains(document.activeElement));
  /** @param {number} row */
  function focusRow(row) {
    const link = rows.current?.children[Math.min(row, posts.length - 1)]?.querySelector(".open");
    if (link instanceof HTMLElement) link.focus();
  }
  /** @param {number} by */
  function move(by) {
    const next = focusedRow() < 0 ? 0 : focusedRow() + by;
    if (next < posts.length) focusRow(next);
    else showMore();
  }
  useKeys({ j: () => move(+1), k: () => move(-1) });

  // A post that is corrected or handled may leave the list. The reader goes on from its place.
  const hadFocus = focusedRow();
  useLayoutEffect(() => {
    if (hadFocus >= 0 && document.activeElement === document.body) focusRow(hadFocus);
  });
  const rowOf = (/** @type {string} */ id) => posts.findIndex((post) => post.id === id);
  const opened = useRef({ id: "", row: -1 });
  if (rowOf(address.post) >= 0) opened.current = { id: address.post, row: rowOf(address.post) };
  const leftRow = (/** @type {string} */ id) =>
    id === opened.current.id ? opened.current.row : -1;

  useImperativeHandle(list, () => ({
    neighbour(id, by) {
      if (rowOf(id) >= 0) return posts[rowOf(id) + by]?.id;
      return leftRow(id) < 0 ? undefined : posts[leftRow(id) + (by > 0 ? by - 1 : by)]?.id;
    },
    focus(id) {
      // A post that was opened from outside the list has given the focus back there.
      if (focusedRow() < 0 && document.activeElement?.closest("#view a")) return;
      focusRow(rowOf(id) >= 0 ? rowOf(id) : leftRow(id));
    },
  }));
  useOnChange(listing?.firstAdded, () => {
    if (listing?.firstAdded) focusRow(rowOf(listing.firstAdded));
  });

  const total = listing && `${count(listing.total)}${listing.total_is_exact ? "" : "+"}`;
  const beside = html`
    ${listing?.heldBack && html`<button class="chip" onClick=${request.reload}>Show new posts</button>`}
    ${tools}
  `;
  const nothing = empty ?? html`<${Empty} title="No posts match">Try fewer filters.<//>`;
  const waiting = request.error?.fault
    ? html`<${Empty} title="No posts">Correct the search to see them.<//>`
    : html`<${Pending} request=${request} lines=${8} />`;
  return html`
    <${Card} title=${html`${title}<span class="total">${total}</span>`} note=${beside}>
      ${children}
      <ol class="posts" ref=${rows} aria-busy=${request.busy || undefined}>
        ${posts.map((post) => html`<${PostRow} key=${post.id} post=${post} filters=${filters} />`)}
      </ol>
      ${listing ? !posts.length && nothing : waiting}
      ${listing?.next && html`<button class="more" onClick=${showMore}>Show more posts</button>`}
    <//>
  `;
}
