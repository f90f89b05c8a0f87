// The posts that match the filters, and the terms that stand out in them.

import { follow, go, link, query, state } from "./address.js";
import { get, loader } from "./api.js";
import { fill, h } from "./dom.js";
import { zoomIn } from "./filters.js";
import { count, percent, range, words } from "./format.js";
import { labelKeys, labeller } from "./labeller.js";
import { byline, postText, verdicts } from "./post.js";
import { card, empty, failed, loading, meter, segments, toast } from "./widgets.js";

const PAGE = 25;
const TYPING_MS = 250;
const SIDES = [["", "All"], ...["negative", "neutral", "positive"].map((s) => [s, words(s)])];

const search = h("input", {
  type: "search",
  maxlength: 200,
  placeholder: "Search words, “a phrase”, -except",
  "aria-label": "Search the posts",
  oninput: onTyping,
  onkeydown: onSearchKey,
});
const sides = h("div.segments", { role: "group", "aria-label": "Label" });
const download = h("a.button", { download: "posts.csv" }, "Export CSV");
const total = h("span.total");
const chosenTime = h("span");
const zoom = h("button.chip", { onclick: zoomIn }, "Zoom in");
const news = h("button.chip", { hidden: true, onclick: () => load() }, "Show new posts");
const rows = h("ol.posts");
const below = h("div", loading(8));
const terms = h("div", loading());

export const postCard = card(
  ["Posts", total],
  [news, zoom, chosenTime],
  h("div.toolbar", search, sides, download),
  rows,
  below,
);
export const termCard = card("Terms that stand out", "Share of posts", terms);

let extended = false;
let typing;
let generation = 0;

function filters() {
  const { brand, period, from, to, label, q } = state;
  return { brand, period, from, to, label, q };
}

const askPosts = loader("posts", showPosts, (error) => {
  rows.replaceChildren();
  fill(total);
  fill(below, failed(error, load));
});
const askTerms = loader("terms", showTerms, (error) => fill(terms, failed(error, load)));

export function load() {
  generation += 1;
  // A pause in typing must not undo the letters that came after it.
  if (!typing) search.value = state.q;
  fill(
    sides,
    segments(SIDES, state.label, (label) => go({ label })),
  );
  download.href = `api/posts.csv${query(filters())}`;
  const clear = { onclick: () => go({ from: "", to: "" }), title: "Show the whole period (Esc)" };
  fill(chosenTime, state.from && h("button.chip", clear, range(state.from, state.to), " ×"));
  zoom.hidden = !state.from;
  rows.ariaBusy = "true";
  askPosts({ ...filters(), limit: PAGE });
  askTerms(filters());
}

export function refresh() {
  askPosts({ ...filters(), limit: PAGE }, { quiet: true });
  if (!terms.matches(":hover")) askTerms(filters(), { quiet: true });
}

export const keys = () => ({
  ...labelKeys(document.activeElement.closest(".post")?.querySelector(".labeller")),
  "/": () => search.select(),
  e: () => download.click(),
  j: () => move(+1),
  k: () => move(-1),
});

export const rowOf = (id) => [...rows.children].find((each) => each.post.id === id);

function move(by) {
  const here = [...rows.children].indexOf(document.activeElement.closest(".post"));
  const next = rows.children[here < 0 ? 0 : here + by];
  if (next) next.querySelector(".open").focus();
  else if (by > 0) below.querySelector(".more")?.click();
}

function showPosts(answer, quiet) {
  rows.ariaBusy = null;
  fill(total, count(answer.total), !answer.total_is_exact && "+");
  const reading = extended || state.post || rows.matches(":hover, :focus-within");
  if (quiet && reading && rows.children.length) return hold(answer);
  extended = false;
  news.hidden = true;
  const wanted = answer.posts.map((post) => (quiet && unchanged(post)) || row(post));
  if (
    wanted.length !== rows.children.length ||
    wanted.some((each, i) => each !== rows.children[i])
  ) {
    rows.replaceChildren(...wanted);
  }
  showEnd(answer.next);
}

function unchanged(post) {
  const shown = rowOf(post.id);
  return JSON.stringify(shown?.post) === JSON.stringify(post) && shown;
}

/** Posts must not move under a reader, so new ones wait. Deleted ones still go. */
function hold({ posts, next }) {
  const ids = new Set(posts.map((post) => post.id));
  for (const each of [...rows.children]) {
    if (!ids.has(each.post.id) && (!next || each.post.time > posts.at(-1).time)) each.remove();
  }
  news.hidden = posts.every((post) => rowOf(post.id));
}

function showEnd(next) {
  const clear = { q: "", label: "", from: "", to: "" };
  const filtered = Object.keys(clear).some((name) => state[name]);
  const advice = filtered
    ? h(
        "a",
        { href: link(clear), onclick: follow(clear), "data-key": "clear" },
        "Clear the filters",
      )
    : "Posts in this period will be listed here.";
  fill(
    below,
    !rows.children.length && empty(filtered ? "No posts match" : "No posts", advice),
    next &&
      h(
        "button.more",
        { onclick: () => older(next), "data-next": next, "data-key": "more" },
        "Show older posts",
      ),
  );
}

async function older(before) {
  const mine = generation;
  extended = true;
  try {
    const answer = await get("posts", { ...filters(), limit: 2 * PAGE, before });
    if (mine !== generation) return;
    const added = answer.posts.filter((post) => !rowOf(post.id)).map(row);
    rows.append(...added);
    showEnd(answer.next);
    added[0]?.querySelector(".open").focus();
  } catch (error) {
    toast(error.message);
  }
}

function row(post) {
  const changes = { post: post.id };
  const open = h(
    "a.open",
    { href: link(changes), onclick: follow(changes) },
    postText(post, state.q),
  );
  const foot = h("div.post-foot", verdicts(post), labeller(post, { compact: true }));
  return Object.assign(h("li.post", byline(post), open, foot), { post });
}

function showTerms({ terms: found }) {
  const most = Math.max(...found.map((each) => each.share));
  const line = ({ term, share, usual_share }) =>
    h(
      "button.term",
      { "data-key": term, onclick: () => go({ q: `${state.q} ${term}`.trim() }) },
      h("span.word", term),
      meter(share / most),
      h("span.number", percent(share)),
      h("small", usual_share != null && `usually ${percent(usual_share)}`),
    );
  const calm = empty("Nothing stands out", "No word is much more common here than usual.");
  fill(terms, found.length ? h("div.terms", found.map(line)) : calm);
}

function onTyping() {
  clearTimeout(typing);
  typing = setTimeout(searchNow, TYPING_MS);
}

function searchNow() {
  clearTimeout(typing);
  go({ q: search.value.trim() }, { replace: Boolean(state.q) });
  typing = null;
}

function onSearchKey(event) {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  event.preventDefault();
  searchNow();
  search.blur();
}
