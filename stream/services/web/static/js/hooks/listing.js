// Which posts a list holds: the first page, more on request, and live updates.

import { ApiError, asApiError, get, queryString } from "../api.js";
import { seconds } from "../format.js";
import { useRef, useState } from "../preact.js";
import { useLatest } from "./lifecycle.js";
import { usePolling } from "./polling.js";
import { useToast } from "./toast.js";

/** @import { Query } from "../api.js" */
/** @import { Post, PostPage } from "../answers.js" */
/**
 * @typedef {object} Additions
 * @property {boolean} [heldBack] Whether new posts wait to be shown.
 * @property {string} [firstAdded] The id at which the last page of further posts starts.
 * @typedef {PostPage & Additions} Listing
 * @typedef {"posts" | `suggested-themes/${string}/posts`} PostRoute
 */

const FIRST_PAGE = "25";
const FURTHER_PAGE = "50";

/**
 * @param {PostRoute} route
 * @param {Query} filters
 * @param {() => boolean} isReading posts must not move under a reader, so new ones then wait
 */
export function useListing(route, filters, isReading) {
  const toast = useToast();
  const [listing, setListing] = useState(/** @type {Listing | null} */ (null));
  const extended = useRef(false);
  const onceShown = useRef(new Set());
  const latestFilters = useLatest(queryString(filters));

  /** @type {(page: PostPage, polled: boolean) => void} */
  function onAnswer(page, polled) {
    const holding = polled && listing && (extended.current || isReading());
    if (!holding) onceShown.current.clear();
    for (const { id } of holding ? listing.posts : []) onceShown.current.add(id);
    const held = holding
      ? hold(
          restore(listing, page, onceShown.current),
          page,
          route === "posts" ? filters.order : "typical",
        )
      : null;
    if (held?.posts.length) return setListing(held);
    extended.current = false;
    setListing(page);
  }
  const request = usePolling(
    route,
    { ...filters, limit: FIRST_PAGE },
    { poll: "change", onAnswer, onError: () => setListing(null) },
  );

  async function showMore() {
    const before = listing?.next;
    if (!before || request.busy) return;
    extended.current = true;
    const page = await get(route, { ...filters, limit: FURTHER_PAGE, before }).catch(asApiError);
    if (page instanceof ApiError) return toast(page.message);
    if (latestFilters.current !== queryString(filters)) return;
    setListing((now) => (now?.next === before ? append(now, page) : now));
  }

  return { listing, request, showMore };
}

const byId = (/** @type {Post[]} */ posts) => new Map(posts.map((post) => [post.id, post]));

/**
 * A post that left the list and matches again, as after an undo, takes its place at once.
 * @type {(shown: Listing, fresh: PostPage, onceShown: Set<string>) => Listing}
 */
function restore(shown, fresh, onceShown) {
  const posts = [...shown.posts];
  let place = 0;
  for (const post of fresh.posts) {
    const row = posts.findIndex(({ id }) => id === post.id);
    if (row >= 0) place = row + 1;
    else if (onceShown.has(post.id)) posts.splice(place++, 0, post);
  }
  return { ...shown, posts };
}

/**
 * The shown posts as they now are, less those that the fresh page proves no longer match.
 * @type {(shown: Listing, fresh: PostPage, order?: string) => Listing}
 */
function hold(shown, fresh, order) {
  const [before, now] = [byId(shown.posts), byId(fresh.posts)];
  const rank = (/** @type {Post} */ post) => (order === "reach" ? post.reach : seconds(post.time));
  const last = fresh.next ? fresh.posts.at(-1) : undefined;
  // A post does not say how typical it is, so any might be on a later page.
  const isBeyond = (/** @type {Post} */ post) =>
    last && (order === "typical" || rank(post) <= rank(last));
  const kept = shown.posts.flatMap((post) => now.get(post.id) ?? (isBeyond(post) ? post : []));
  // A post that moved up from the next page, to fill a gap, is not news.
  const lastKnown = fresh.posts.findLastIndex(({ id }) => before.has(id));
  const above = lastKnown < 0 ? fresh.posts : fresh.posts.slice(0, lastKnown);
  return {
    ...shown,
    total: fresh.total,
    total_is_exact: fresh.total_is_exact,
    posts: kept,
    heldBack: above.some(({ id }) => !before.has(id)),
  };
}

/** @type {(shown: Listing, further: PostPage) => Listing} */
function append(shown, further) {
  const known = byId(shown.posts);
  const added = further.posts.filter(({ id }) => !known.has(id));
  return {
    ...shown,
    posts: [...shown.posts, ...added],
    next: further.next,
    firstAdded: added[0]?.id,
  };
}
