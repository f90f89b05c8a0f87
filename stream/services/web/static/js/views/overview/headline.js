// The answer in words, and the figures beside it.

import { Change, isComparable, NetSentiment, Unchecked } from "../../components/certainty.js";
import { Link } from "../../components/controls.js";
import { Figure } from "../../components/display.js";
import { count, listed, moment, ordinal, percent, plural, points } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { html } from "../../preact.js";
import { ALL_THEMES } from "../themes/table.js";
import { FEWEST_TO_RANK } from "./story.js";

/** @import { Period } from "../../answers.js" */
/** @import { Measure, Overview, Trouble } from "../../types/figures.js" */
/** @import { Story } from "./story.js" */

const FEWEST_TO_CALL_STEADY = 50;
const MOST_NAMED = 3;

/** @param {{overview: Overview, story: Story, subjects: string[]}} props the subjects of the negative posts */
export function Headline({ overview, story, subjects }) {
  const { brand, from, to } = useAddress().address;
  const own = useHeartbeat().status?.own_brands ?? [];
  const { subject, ranked, trouble } = story;
  const { posts } = (subject ?? overview).current;
  const it = subject && story.worst.length > 1 ? subject.name : "It";
  const course = withoutFall(overview, story, Boolean(from || to));
  const steady =
    posts >= FEWEST_TO_CALL_STEADY
      ? course && `${it} ${course}`
      : posts >= FEWEST_TO_RANK && "There are too few posts to say since when.";
  const named = subjects.slice(0, 3).map((name) => `“${name}”`);
  const yours = ranked.find(({ name }) => !brand && name !== subject?.name && own.includes(name));
  const sentences = [
    trouble ? `${it} ${since(trouble)}` : steady,
    named.length > 0 &&
      `${subject ? "Its negative" : "Negative"} posts ${trouble?.to ? "then spoke" : "speak"} of ${listed(named)}.`,
    yours &&
      `${yours.name}, yours, ${story.worst.includes(yours) ? "is among them" : standing(ranked.indexOf(yours), ranked.length)}.`,
  ];
  const breakdown =
    trouble?.fall &&
    html`<${Link} to=${toChange(overview.period, trouble, subject?.name ?? brand)}>What caused the fall?<//>`;
  return html`
    <div class="headline">
      <p class="answer">${who(overview, story, brand)}</p>
      <p class="story">${sentences.filter(Boolean).join(" ")} ${breakdown}</p>
    </div>
  `;
}

/**
 * The address that sets the time of the trouble against all that came before it in the period.
 * @type {(period: Period, trouble: Trouble, brand: string) => object}
 */
const toChange = (period, { from, to }, brand) => ({
  ...ALL_THEMES,
  show: "change",
  brand,
  from,
  to: to ?? period.to,
  against: `${period.from}/${from}`,
});

/** @type {(overview: Overview, story: Story, brand: string) => unknown} */
function who(overview, { subject, ranked, worst }, brand) {
  const { posts, net_sentiment } = (subject ?? overview).current;
  const net = points(net_sentiment);
  if (!posts) return brand ? `No posts about ${brand} here.` : "No posts here.";
  if (posts < FEWEST_TO_RANK) return `Only ${plural(posts, "post")} here: too few to judge by.`;
  if (!subject) return `Net sentiment is ${net} across ${plural(posts, "post")}.`;
  const name = html`<bdi>${subject.name}</bdi>`;
  if (ranked.length < 2) return html`${name} has a net sentiment of ${net}.`;
  if (!worst.includes(subject)) {
    const place = standing(ranked.indexOf(subject), ranked.length);
    return html`${name} ${place}, with a net sentiment of ${net}.`;
  }
  if (worst.length < 2) return html`${name} is doing worst, with a net sentiment of ${net}.`;
  const tied = [subject, ...worst.filter((each) => each !== subject)];
  // The isolates keep a right-to-left name from reordering the figures beside it.
  const named = tied.map((it) => `\u2068${it.name}\u2069 (${points(it.current.net_sentiment)})`);
  const brands =
    tied.length > MOST_NAMED ? [...named.slice(0, 2), plural(tied.length - 2, "other")] : named;
  // When every brand ties, the best of them is among those named, and is not "doing worst".
  if (tied.length === ranked.length) return `${listed(brands)} are too close to rank.`;
  return `${listed(brands)} are doing worst, too close to rank.`;
}

/** @type {(fromWorst: number, brands: number) => string} */
function standing(fromWorst, brands) {
  const place = brands - fromWorst;
  return `is ${place === 1 ? "doing best" : ordinal(place)} of ${count(brands)}`;
}

/** @param {Trouble} trouble */
function since({ from, to, fall, recovery, surge }) {
  if (!fall) {
    return `drew ${Math.round(surge ?? 0)} times its usual peak of posts starting ${moment(from)}.`;
  }
  const after = to ? `and is back at ${points(recovery)}` : "and has not recovered";
  return `fell from ${points(fall.before)} to ${points(fall.after)} starting ${moment(from)}, ${after}.`;
}

/** @type {(overview: Overview, story: Story, isPicked: boolean) => string} */
function withoutFall(overview, { subject, last_since }, isPicked) {
  const rise = (subject ?? overview).shifts.at(-1);
  if (rise) {
    return `rose from ${points(rise.before)} to ${points(rise.after)} starting ${moment(rise.at)}.`;
  }
  // A picked time, such as an alert's, often begins with the fall, which is then not within it.
  if (isPicked) return "";
  return last_since
    ? `has mostly been last since ${moment(last_since)}, with no sudden fall.`
    : "has had no sudden rise or fall.";
}

/** @param {{overview: Overview}} props */
export function KeyFigures({ overview }) {
  const { current } = overview;
  const { brand, q, source, author, lang, theme, status } = useAddress().address;
  const all = q || source || author || lang || theme || status ? "Matching posts" : "All posts";
  /** @type {(name: string, measure: Measure, value: unknown) => unknown} */
  const figure = (name, measure, value) => html`
    <${Figure} name=${name} value=${value}>
      <${Change} comparison=${overview} measure=${measure} unit />
    <//>
  `;
  return html`
    <section class="card key-figures" aria-label="Figures">
      <h2>
        <bdi>${brand || all}</bdi>
        ${isComparable(overview) && html`<span class="note">against the period before</span>`}
      </h2>
      <div class="figures">
        ${figure("Posts", "posts", count(current.posts))}
        ${figure("Net sentiment", "net_sentiment", html`<${NetSentiment} figures=${current} />`)}
        ${figure("Negative", "negative_share", percent(current.negative_share))}
      </div>
      <${Unchecked} figures=${current} byLanguage=${overview.labels_needed_by_language} />
    </section>
  `;
}
