// One post, why it got its label, and the buttons to correct it.

import { go, state } from "./address.js";
import { loader } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { percent, side, words } from "./format.js";
import { labelKeys, labeller } from "./labeller.js";
import { rowOf } from "./list.js";
import { byline, postText, verdicts } from "./post.js";
import { closeOnBackdrop, empty, failed, loading, meter, table, verdict } from "./widgets.js";

const MOST_WORDS = 8;

const drawer = byId("drawer");
const body = h("div.drawer-body");
const close = h("button", { onclick: () => drawer.close() }, "Close ", h("kbd", "Esc"));
drawer.append(h("div.drawer-inner", h("div.card-head", h("h2", "Post"), close), body));
closeOnBackdrop(drawer);

let shown = "";

// The event comes late, by when another post may have been opened.
drawer.addEventListener("close", () => drawer.open || go({ post: "" }));

const ask = loader("post", show, (error) =>
  fill(
    body,
    error.status === 404 ? empty("This post is gone", error.message) : failed(error, open),
  ),
);

/** Open or close, to match the address. */
export function syncDrawer() {
  if (state.post === shown) return;
  const last = shown;
  shown = state.post;
  if (shown) return open();
  drawer.close();
  rowOf(last)?.querySelector(".open").focus();
}

export function drawerKeys() {
  const turn = (row) => row && go({ post: row.post.id }, { replace: true });
  return {
    ...labelKeys(body.querySelector(".labeller")),
    j: () => turn(rowOf(shown)?.nextElementSibling),
    k: () => turn(rowOf(shown)?.previousElementSibling),
  };
}

function open() {
  fill(body, loading(6));
  if (!drawer.open) drawer.showModal();
  ask({ id: shown });
}

function show({ post, explanation }) {
  const section = (title, ...content) => h("section", h("h3", title), content);
  const chances = post.classes
    .filter((label) => label in post.probabilities)
    .map((label) => [
      h("span", words(label)),
      meter(post.probabilities[label], side(label)),
      h("span.number", percent(post.probabilities[label])),
    ]);
  body.replaceChildren(
    h("section.quoted", byline(post), postText(post, state.q), verdicts(post)),
    section("Correct it", labeller(post)),
    section("Probabilities", h("div.bars", chances)),
    ...(explanation
      ? reasons(post, explanation, section)
      : [empty("No reasons yet", "The model is still loading.")]),
  );
}

function reasons(post, explanation, section) {
  const votes = explanation.members.map(({ name, weight, label, probabilities }) => [
    name,
    verdict(label, probabilities[label]),
    percent(weight),
  ]);
  const otherModel =
    explanation.model !== post.model &&
    h(
      "p.remark",
      ["Model ", h("code", post.model), " scored this post. These reasons are from "],
      [
        h("code", explanation.model),
        `, which serves now and finds it ${words(explanation.label).toLowerCase()}.`,
      ],
    );
  return [
    section("Words that moved the result", otherModel, effects(explanation.words)),
    section("How the members voted", table(["Member", "Vote", "Weight"], votes, ["Weight"])),
    ...explanation.brands.map((brand) =>
      section(
        `The part about ${brand.name}`,
        h(
          "p.remark",
          h("q", { dir: "auto" }, brand.text),
          " ",
          verdict(brand.label, brand.probabilities[brand.label]),
        ),
        effects(brand.words),
      ),
    ),
  ];
}

function effects(all) {
  const found = all.slice(0, MOST_WORDS);
  if (!found.length) return h("p.note", "No single word moves it much.");
  const most = Math.max(...found.map(({ effect }) => Math.abs(effect)));
  const line = ({ word, effect }) => [
    h("bdi.word", word),
    h("span.diverging", meter(-effect / most, "negative"), meter(effect / most, "positive")),
    h("span.number", `${effect > 0 ? "+" : "−"}${Math.abs(effect).toFixed(2)}`),
  ];
  return [
    h("div.bars", found.map(line)),
    h("p.note", "What each word adds to the log-odds of positive against negative."),
  ];
}
