// The review queue: one post at a time, labelled with one key.

import { Card } from "../../components/display.js";
import { Labeller } from "../../components/labeller.js";
import { Empty, Loading, Pending } from "../../components/placeholders.js";
import { Byline, PostText } from "../../components/post.js";
import { Retraining } from "../../components/retraining.js";
import { plural } from "../../format.js";
import { useKeys } from "../../hooks/keys.js";
import { useLabelling } from "../../hooks/labelling.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";
import { useReviewQueue } from "./queue.js";

/** @import { ReviewPost } from "../../types/labels.js" */
/** @import { ViewProps } from "../types.js" */
/** @import { ReviewQueue } from "./queue.js" */

const REASONS = {
  random: "Random pick",
  disagreement: "The members disagree",
  unsure: "The model is unsure",
};

/** @param {ViewProps} props */
export function ReviewView({ onPeriod }) {
  const queue = useReviewQueue(onPeriod);
  const { post, labelled } = queue;
  const stage = post
    ? html`<${Candidate} key=${post.id} post=${post} queue=${queue} />`
    : html`<${NoCandidate} queue=${queue} />`;
  const tally = labelled > 0 && `${plural(labelled, "post")} labelled`;
  return html`
    <div class="columns">
      <${Card} title="What does the author feel?" note=${tally}>
        <div class="stage">${stage}</div>
      <//>
      <div class="stack"><${RetrainingCard} /><${Guide} /></div>
    </div>
  `;
}

/** @param {{post: ReviewPost, queue: ReviewQueue}} props */
function Candidate({ post, queue }) {
  const labelling = useLabelling(post, {
    origin: post.origin,
    onSaved: ({ brand, label }) => brand === null && queue.finish(post, label),
  });
  // Once a brand in this post has a label, that is the last one given.
  const undo = labelling.correction ? labelling.withdraw : queue.undo;
  const canUndo = labelling.correction || queue.labelled > 0;
  useKeys({ ...labelling.keys, s: queue.skip, u: undo });

  const advice =
    post.brands.length > 1 &&
    html`<span class="note">Label the brands first: the whole post's label moves on.</span>`;
  return html`
    <div class="quoted">
      <span class="reason ${post.reason}">${REASONS[post.reason]}</span>
      <${PostText} post=${post} />
      <${Byline} post=${post} />
    </div>
    <${Labeller} labelling=${labelling} />
    <div class="stage-foot">
      <button onClick=${queue.skip}>Skip <kbd>s</kbd></button>
      <button onClick=${undo} disabled=${!canUndo}>Undo the last <kbd>u</kbd></button>
      ${advice}
    </div>
  `;
}

/** @param {{queue: ReviewQueue}} props */
function NoCandidate({ queue: { request, undo } }) {
  useKeys({ u: undo });
  if (request.busy) return html`<${Loading} lines=${5} />`;
  if (request.error) return html`<${Pending} request=${request} />`;
  return html`
    <${Empty} title="Nothing to review">
      No unlabelled post is left in this period. New ones appear as they arrive.
    <//>
  `;
}

function RetrainingCard() {
  const request = useAnswer("trainer", {}, { poll: "beat" });
  const content = request.answer
    ? html`<${Retraining} trainer=${request.answer.trainer} />`
    : html`<${Pending} request=${request} />`;
  return html`<${Card} title="Next retraining">${content}<//>`;
}

const Guide = () => html`
  <${Card} title="How this works">
    <div class="prose">
      <p>
        Label what the author feels, whatever the model might say. Its guess is hidden so that it
        cannot sway you.
      </p>
      <p>
        <b>Random picks</b> measure accuracy and decide whether a new model is promoted, so try not
        to skip them.
      </p>
      <p><b>Disagreements</b> are the posts that the model learns most from.</p>
    </div>
  <//>
`;
