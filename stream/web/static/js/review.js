// The review queue: one post at a time, labelled with one key.

import { state } from "./address.js";
import { loader } from "./api.js";
import { fill, h } from "./dom.js";
import { showFilters } from "./filters.js";
import { plural, words } from "./format.js";
import { labelKeys, labeller, saveLabel } from "./labeller.js";
import { byline, postText } from "./post.js";
import { retrainingCard } from "./trainer.js";
import { card, empty, failed, loading, toast } from "./widgets.js";

const REASONS = {
  random: "Random pick",
  disagreement: "The members disagree",
  unsure: "The model is unsure",
};

const tally = h("span");
const stage = h("div.stage", loading(5));
const retraining = h("div", card("Next retraining", null, loading()));
const guide = h(
  "div.prose",
  h(
    "p",
    "Label what the author feels, whatever the model might say. Its guess is hidden so that it cannot sway you.",
  ),
  h(
    "p",
    h("b", "Random picks"),
    " measure accuracy and decide whether a new model is promoted, so try not to skip them.",
  ),
  h("p", h("b", "Disagreements"), " are the posts that the model learns most from."),
);

export const element = h(
  "div.columns",
  card("What does the author feel?", tally, stage),
  h("div.stack", retraining, card("How this works", null, guide)),
);

export const title = () => "Review";

let queue = [];
const done = [];
const skipped = new Set();

const askQueue = loader("review", receive, (error) => fill(stage, failed(error, refill)));
const askTrainer = loader(
  "trainer",
  ({ trainer }) => fill(retraining, retrainingCard(trainer)),
  (error) => fill(retraining, card("Next retraining", null, failed(error, askTrainer))),
);
const scope = () => ({ brand: state.brand, period: state.period });

export function load(changed) {
  if (changed.some((name) => name !== "post")) refill();
  askTrainer();
}

export function refresh() {
  askTrainer({}, { quiet: true });
  if (!queue.length) askQueue(scope(), { quiet: true });
}

export const keys = () => ({ ...labelKeys(stage.querySelector(".labeller")), s: skip, u: undo });

function refill() {
  queue = [];
  fill(stage, loading(5));
  askQueue(scope());
}

function receive({ posts, period }) {
  showFilters({ period: period.name });
  queue = posts.filter((post) => !skipped.has(post.id));
  show();
}

function show() {
  fill(tally, done.length > 0 && `${plural(done.length, "post")} labelled`);
  const [post] = queue;
  if (!post)
    return fill(
      stage,
      empty(
        "Nothing to review",
        "No unlabelled post is left in this period. New ones appear as they arrive.",
      ),
    );
  const onSaved = (brand) => brand || finish(post);
  stage.replaceChildren(
    h(
      "div.quoted",
      h(`span.reason.${post.reason}`, REASONS[post.reason]),
      postText(post),
      byline(post),
    ),
    labeller(post, { origin: post.origin, onSaved }),
    h(
      "div.stage-foot",
      h("button", { onclick: skip }, "Skip ", h("kbd", "s")),
      h("button", { onclick: undo, disabled: !done.length }, "Undo the last ", h("kbd", "u")),
      post.brands.length > 1 &&
        h("span.note", "Label the brands first: the whole post's label moves on."),
    ),
  );
}

function finish(post) {
  if (queue[0] !== post) return;
  done.push(post);
  toast(`Saved as ${words(post.correction.label).toLowerCase()}`);
  advance();
}

function advance() {
  queue.shift();
  if (queue.length) show();
  else refill();
}

function skip() {
  if (!queue.length) return;
  skipped.add(queue[0].id);
  advance();
}

async function undo() {
  const post = done.pop();
  if (!post) return;
  try {
    await saveLabel(post, null);
  } catch (error) {
    done.push(post);
    return toast(`Not undone. ${error.message}`);
  }
  toast("Label withdrawn");
  queue.unshift(post);
  show();
}
