// The post under review, and the ways to move on from it.

import { Problem } from "../../components/forms.js";
import { Labeller, oneClick } from "../../components/labeller.js";
import { Empty, Loading, Pending } from "../../components/placeholders.js";
import { Byline, PostText } from "../../components/post.js";
import { plural, words } from "../../format.js";
import { markPost } from "../../hooks/acting.js";
import { useAction } from "../../hooks/action.js";
import { useKeys } from "../../hooks/keys.js";
import { givenLabel, subjectsOf, useLabelling, useLabelWriter } from "../../hooks/labelling.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { html, useRef } from "../../preact.js";

/** @import { LabelWriter } from "../../hooks/label-writer.js" */
/** @import { ReviewPost } from "../../types/labels.js" */
/** @import { Passed, ReviewQueue } from "./queue.js" */

const REASONS = {
  random: "Random pick",
  disagreement: "The model is torn",
  unsure: "The model is unsure",
};

/** @type {(writer: LabelWriter, post: ReviewPost) => boolean} */
function isLabelled(writer, post) {
  const correction = writer.correctionOf(post);
  return subjectsOf(post, correction).every((brand) => givenLabel(post, correction, brand));
}

/** @param {{queue: ReviewQueue}} props */
export function Stage({ queue }) {
  const { post, passed, pass, bringBack } = queue;
  const writer = useLabelWriter();
  const marking = useAction();
  useOnChange(post?.id, marking.clear);

  const done = post && isLabelled(writer, post);
  const skip = () => post && pass(post, done ? "labelled" : "skipped");
  const setAside = async () => {
    if (post && (await marking.run(() => markPost(post.id, "irrelevant"))))
      pass(post, "irrelevant");
  };

  const previous = passed.findLast(
    (each) => each.fate === "irrelevant" || writer.canUndo(each.post),
  );
  const undoesThis = post && writer.canUndo(post);
  async function undo() {
    if (undoesThis) writer.write(post, "undo");
    else if (previous?.fate === "irrelevant") {
      const status = previous.post.handling?.mark?.status ?? "open";
      if (await marking.run(() => markPost(previous.post.id, status))) bringBack([previous.post]);
    } else if (previous) {
      writer.write(previous.post, "undo");
      bringBack([previous.post]);
    }
  }
  useKeys({ s: skip, x: setAside, u: undo });

  // The buttons go with their post, and somebody who tabbed to one must not lose their place.
  const stage = useRef(/** @type {HTMLElement | null} */ (null));
  const hadFocus = stage.current?.contains(document.activeElement);
  useOnChange(post?.id, () => {
    if (hadFocus && document.activeElement === document.body) stage.current?.focus();
  });

  return html`
    <div class="stage" ref=${stage} tabindex="-1">
      ${post ? html`<${Candidate} key=${post.id} post=${post} queue=${queue} />` : html`<${NoCandidate} queue=${queue} />`}
      <div class="stage-foot">
        <button onClick=${oneClick(skip)} disabled=${!post}>
          ${done ? "Next" : "Skip"} <kbd>s</kbd>
        </button>
        <button onClick=${oneClick(setAside)} disabled=${!post}>
          Irrelevant <kbd>x</kbd>
        </button>
        <button onClick=${oneClick(undo)} disabled=${!undoesThis && !previous}>
          Undo <kbd>u</kbd>
        </button>
        <span class="note last" role="status">
          ${previous && !undoesThis && lastDeed(writer, previous)}
        </span>
        <${Problem} error=${marking.error} />
      </div>
      <${Skipped} queue=${queue} />
    </div>
  `;
}

/** @type {(writer: LabelWriter, passed: Passed) => string} */
function lastDeed(writer, { post, fate }) {
  if (fate === "irrelevant") return "Last post: irrelevant";
  const correction = writer.correctionOf(post);
  const labels = subjectsOf(post, correction).flatMap((brand) => {
    const label = givenLabel(post, correction, brand);
    return label ? [brand, words(label).toLowerCase()].filter(Boolean).join(" ") : [];
  });
  const saving = writer.progressOf(post)?.pending.length;
  return saving || !labels.length ? "" : `Last post saved as ${labels.join(", ")}`;
}

/** @param {{post: ReviewPost, queue: ReviewQueue}} props */
function Candidate({ post, queue }) {
  const writer = useLabelWriter();
  const onSaved = () => isLabelled(writer, post) && queue.pass(post, "labelled");
  const labelling = useLabelling(post, { place: "review", onSaved });
  const { u: _stageUndoes, ...keys } = labelling.keys;
  useKeys(keys);

  const names = post.brands.map(({ name }) => name);
  const about =
    names.length > 1 ? " about each brand, and overall" : names.map((name) => ` about ${name}`);
  return html`
    <div class="quoted" aria-live="polite">
      <span class="reason ${post.reason}">${REASONS[post.reason]}</span>
      <${PostText} post=${post} />
      <${Byline} post=${post} />
    </div>
    <h3 class="question">How does the author feel${about}?</h3>
    <${Labeller} labelling=${labelling} />
  `;
}

/** @param {{queue: ReviewQueue}} props */
function NoCandidate({ queue: { request, othersHaveSome } }) {
  if (request.busy) return html`<${Loading} lines=${5} />`;
  if (request.error) return html`<${Pending} request=${request} />`;
  const why = othersHaveSome
    ? "Somebody else is reviewing the last posts of this period."
    : "No other unlabelled post is left in this period.";
  return html`<${Empty} title="Nothing to review">${why} New ones appear as they arrive.<//>`;
}

/** @param {{queue: ReviewQueue}} props */
function Skipped({ queue: { skippedPicks, bringBack } }) {
  if (!skippedPicks.length) return null;
  return html`
    <p class="skipped">
      ${plural(skippedPicks.length, "random pick")} skipped. Leaving out the hard ones tilts the figures.${" "}
      <button class="plain" onClick=${() => bringBack(skippedPicks)}>Go back to them</button>
    </p>
  `;
}
