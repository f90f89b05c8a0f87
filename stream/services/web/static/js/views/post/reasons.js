// Why the model read a post as it did, in plain words.

import { side, words } from "../../format.js";
import { html } from "../../preact.js";

/** @import { Post } from "../../answers.js" */
/** @import { Explanation, Reasons } from "../../types/labels.js" */

const MOST_WORDS = 4;
// In log-odds: a word that moves the odds by a third or more.
const NOTABLE = 0.3;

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
  const brands = explanation.brands.map(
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
    // All handles read alike, so one of them is no reason.
    .filter(
      ({ word, effect }) =>
        !word.startsWith("@") && (tone === "positive" ? effect : -effect) >= NOTABLE,
    )
    .slice(0, MOST_WORDS)
    .map(
      ({ word }) =>
        html`${" "}<bdi class="cue ${tone}">${word.replace(/(?<=\p{L})[.,;:]+$/u, "")}</bdi>`,
    );
