// Why the model read a post as it did, in plain words.

import { side, words } from "../../format.js";
import { html } from "../../preact.js";

/** @import { Post } from "../../answers.js" */
/** @import { Explanation, Reasons } from "../../types/labels.js" */

const MOST_WORDS = 4;
// In log-odds: a word that moves the odds by a third or more.
const NOTABLE = 0.3;
// Leaving out one of these breaks the sentence and so moves the model, but they explain nothing.
// All handles read alike, so one of them is no reason either.
const EXPLAINS_NOTHING =
  /^(@.*|[.,;:-]*|then|i['’](m|ve|ll|d)|it['’]s|an?|the|and|or|to|of|in|on|at|for|from|with|by|as|that|this|i|me|my|we|us|our|you|your|he|him|his|she|her|it|its|they|them|their|am|is|are|was|were|be|been|has|have|had|do|did)[.,;:!?]*$/i;

/** @param {{post: Post, explanation: Explanation | null}} props */
export function Why({ post, explanation }) {
  if (!explanation) {
    return html`<section><p class="note">The reasons will be here once the model has loaded.</p></section>`;
  }
  const changed =
    explanation.label !== post.label &&
    html`
      <p class="remark">
        The model has changed since it called this post ${lower(post.label)}. This is how it reads it now.
      </p>
    `;
  // A lone brand that is read just as its post would only repeat it.
  const apart = explanation.brands.filter(
    ({ label }) => post.brands.length > 1 || label !== explanation.label,
  );
  const brands = apart.map(
    (brand) =>
      html`<${Reading} key=${brand.name} subject="Towards ${brand.name}" reasons=${brand} />`,
  );
  return html`
    <section>
      <h3>Why the model reads it so</h3>
      ${changed}${brands}
      <${Reading} subject=${brands.length ? "As a whole" : ""} reasons=${explanation} />
    </section>
  `;
}

/** Without the sentence's punctuation around it. An emoticon stays whole. @param {string} word */
const bare = (word) => word.replace(/^[("“]+(?=\p{L}{2})|(?<=\p{L}{2})[.,;:)"”]+$/gu, "");

const lower = (/** @type {string} */ label) => words(label).toLowerCase();

/** @param {{subject: string, reasons: Reasons}} props */
function Reading({ subject, reasons }) {
  const { label, probabilities, reason } = reasons;
  const chance = probabilities[label] ?? 0;
  const sureness = chance >= 0.85 ? "clearly" : chance >= 0.6 ? "probably" : "narrowly";
  const verdict = `${sureness} ${lower(label)}`;
  return html`
    <p class="why">
      <b>${subject ? `${subject}: ${verdict}` : words(verdict)}.</b>${" "}
      ${reason ?? html`<${Wording} reasons=${reasons} />`}
    </p>
  `;
}

/** @param {{reasons: Reasons}} props */
function Wording({ reasons }) {
  const [own, other] =
    side(reasons.label) === "positive" ? ["positive", "negative"] : ["negative", "positive"];
  const [backing, against] = [own, other].map((tone) => wordsThatAre(tone, reasons));
  if (!backing?.length) return "No single word decides it, so it is the tone of the whole.";
  return html`Mostly because of${backing}${against?.length ? html`, despite${against}` : ""}.`;
}

/** @type {(tone: string, reasons: Reasons) => import("../../preact.js").Children[]} */
const wordsThatAre = (tone, reasons) =>
  reasons.words
    .map(({ word, effect }) => ({ word: bare(word), effect }))
    .filter(
      ({ word, effect }) =>
        !EXPLAINS_NOTHING.test(word) && (tone === "positive" ? effect : -effect) >= NOTABLE,
    )
    .slice(0, MOST_WORDS)
    .map(({ word }) => html`${" "}<bdi class="cue ${tone}">${word}</bdi>`);
