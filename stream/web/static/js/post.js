// The parts of a post that every view shows.

import { h } from "./dom.js";
import { moment, side, words } from "./format.js";
import { verdict } from "./widgets.js";

export function byline(post) {
  const original = /^https?:\/\//i.test(post.url ?? "") && post.url;
  return h(
    "div.byline",
    post.author && h("bdi.author", post.author),
    h("time", { datetime: post.time, title: post.time }, moment(post.time)),
    post.source && h("bdi.source", post.source),
    post.mode === "replay" && h("span.tag", "Replay"),
    original &&
      h(
        "a.original",
        { href: original, target: "_blank", rel: "noopener noreferrer" },
        "Original ↗",
      ),
  );
}

/** The text, with the words of a search marked. */
export function postText(post, search = "") {
  const wanted = search.replace(/(^|\s)-("[^"]*"?|\S+)/g, "").match(/[\p{L}\p{N}]{2,}/gu);
  const pattern = wanted && new RegExp(`(?<![\\p{L}\\p{N}])((?:${wanted.join("|")})\\p{L}*)`, "iu");
  const pieces = pattern ? post.text.split(pattern) : [post.text];
  return h(
    "p.text",
    { dir: "auto" },
    pieces.map((piece, i) => (i % 2 ? h("mark", piece) : piece)),
  );
}

/** The model's label for the post, and for each brand in it. */
export const verdicts = (post) =>
  h(
    "div.verdicts",
    verdict(post.label, post.confidence),
    post.brands.map(({ name, label }) =>
      h(
        `span.tag.key.${side(label)}`,
        name,
        label !== post.label && h("small", words(label).toLowerCase()),
      ),
    ),
  );
