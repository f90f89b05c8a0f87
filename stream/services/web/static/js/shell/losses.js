// What is missing from the figures, or has changed since it arrived, in a brand team's words.

import { moment, plural, seconds } from "../format.js";
import { html } from "../preact.js";

/** @import { Loss } from "../answers.js" */

const NOUNS = { scored: "post", labeled: "label", deleted: "deletion", actions: "team action" };

/** @type {Record<string, (what: string, loss: Loss) => string>} */
const SENTENCES = {
  expired: (what, { topic }) =>
    `Missed ${what}: this page was off, or behind, for longer than they are held for it. ${
      topic === "deleted"
        ? "Posts that their authors deleted may still be shown."
        : "They count once they are sent again."
    }`,
  too_old: (what) =>
    `Left out ${what} that had been collected longer ago than this page keeps posts.`,
  unreadable: (what) => `Left out ${what} that arrived in a form this page cannot read.`,
  topic_remade: (_, { topic }) =>
    topic === "labeled"
      ? "The labels that train the model were wiped. Any earlier label that this page still shows no longer trains it. Ask whoever runs Polarity to restore or clear them."
      : `The supply of ${NOUNS[topic]}s was reset. Those already here were kept, but any that were still on their way are missing.`,
  replaced: (what) =>
    `Replaced ${what} with another text that had the same ID. An edit does that. So do two files or sources that number their posts alike, and then only the later post counts.`,
  stale_label: (what) =>
    `Set aside ${what} because the post’s text has changed. Such posts can be labelled again in Review.`,
};
// Edits cause these every day, so they raise no warning.
const CHANGES = ["replaced", "stale_label"];

/** @param {{losses: Loss[]}} props */
export function Losses({ losses }) {
  if (!losses.length) return null;
  const gaps = losses.filter(({ reason }) => !CHANGES.includes(reason));
  const items = losses
    .toSorted((one, other) => seconds(other.at) - seconds(one.at))
    .map((loss) => {
      const what = plural(loss.count, NOUNS[loss.topic]);
      return html`
        <li>
          ${SENTENCES[loss.reason]?.(what, loss) ?? `Lost ${what}.`}${" "}
          <time class="note" datetime=${loss.at}>Last noticed ${moment(loss.at)}</time>
        </li>
      `;
    });
  return html`
    <details id="losses" class="losses ${gaps.length ? "waiting" : "neutral"}">
      <summary>${headline(gaps)}</summary>
      <ul>${items}</ul>
    </details>
  `;
}

/** @param {Loss[]} gaps */
function headline(gaps) {
  if (!gaps.length) return "Some posts changed after they arrived";
  // Nobody can tell how many posts a reset lost.
  const counted = gaps.filter(
    ({ topic, reason }) => topic === "scored" && reason !== "topic_remade",
  );
  const missing = counted.reduce((sum, { count }) => sum + count, 0);
  return `These figures may be incomplete${missing ? `: ${plural(missing, "post")} missing` : ""}`;
}
