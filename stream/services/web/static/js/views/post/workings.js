// The figures behind a verdict, for whoever opens the details.

import { Meter, Table, Verdict } from "../../components/display.js";
import { percent, side, words } from "../../format.js";
import { html } from "../../preact.js";

/** @import { Post } from "../../answers.js" */
/** @import { BrandReasons, Explanation, Vote, WordEffect } from "../../types/labels.js" */
/** @import { Column } from "../../components/display.js" */
/** @import { Children } from "../../preact.js" */

const MOST_WORDS = 8;

const EFFORTS = {
  fast: "at fast effort, without an encoder",
  full: "at full effort, by every member",
};

// The odds that words move, with the colours of a word that lowers and that raises them.
const POLARITY = { odds: "positive against negative", down: "negative", up: "positive" };
const NEUTRALITY = { odds: "neutral", down: "neutral", up: "accent" };

/** @type {Column<Vote>[]} */
const VOTE_COLUMNS = [
  { name: "Member", cell: (vote) => vote.name },
  {
    name: "Vote",
    cell: ({ label, probabilities }) =>
      html`<${Verdict} label=${label} confidence=${probabilities[label]} />`,
  },
  { name: "Weight", numeric: true, cell: (vote) => percent(vote.weight) },
];

/** @param {{title: string, children: Children}} props */
const Section = ({ title, children }) => html`<section><h3>${title}</h3>${children}</section>`;

/** @param {{post: Post, explanation: Explanation | null}} props */
export const Workings = ({ post, explanation }) => html`
  <details class="workings">
    <summary>Details</summary>
    <${Probabilities} post=${post} />
    ${explanation && html`<${Votes} explanation=${explanation} />`}
  </details>
`;

/** @param {{post: Post}} props */
function Probabilities({ post }) {
  const bars = post.classes
    .filter((label) => label in post.probabilities)
    .map(
      (label) => html`
        <span>${words(label)}</span>
        <${Meter} share=${post.probabilities[label]} tone=${side(label)} />
        <span class="number">${percent(post.probabilities[label])}</span>
      `,
    );
  return html`
    <${Section} title="Probabilities">
      <div class="bars">${bars}</div>
      <p class="note">Scored by <code>${post.model}</code> ${EFFORTS[post.effort ?? "fast"]}.</p>
    <//>
  `;
}

/** @param {{explanation: Explanation}} props */
function Votes({ explanation }) {
  const ownWords = explanation.members
    .filter((vote) => vote.words?.length)
    .map(
      (vote) => html`
        <${Section} title="Words that moved the vote of ${vote.name}">
          <${Effects} effects=${vote.words} />
        <//>
      `,
    );
  return html`
    <${Section} title="Words that moved the result">
      <p class="note">As read by <code>${explanation.model}</code>, which serves now.</p>
      <${Neutrality} reasons=${explanation} />
      <${Effects} effects=${explanation.words} />
    <//>
    <${Section} title="How the members voted">
      <${Table} columns=${VOTE_COLUMNS} rows=${explanation.members} />
    <//>
    ${ownWords}
    ${explanation.brands.map((brand) => html`<${AboutBrand} brand=${brand} />`)}
  `;
}

/** @param {{brand: BrandReasons}} props */
function AboutBrand({ brand }) {
  const { name, text, label, probabilities } = brand;
  return html`
    <${Section} title="The part about ${name}">
      <p class="remark">
        <q dir="auto">${text}</q> <${Verdict} label=${label} confidence=${probabilities[label]} />
      </p>
      <${Neutrality} reasons=${brand} />
      <${Effects} effects=${brand.words} />
    <//>
  `;
}

/** @param {{reasons: Explanation | BrandReasons}} props */
const Neutrality = ({ reasons: { neutral_words = [] } }) =>
  neutral_words.length > 0 && html`<${Effects} effects=${neutral_words} scale=${NEUTRALITY} />`;

/** @param {{effects: WordEffect[], scale?: typeof POLARITY}} props */
function Effects({ effects, scale = POLARITY }) {
  const shown = effects.slice(0, MOST_WORDS);
  if (!shown.length) return html`<p class="note">No single word moves it much.</p>`;
  const most = Math.max(...shown.map(({ effect }) => Math.abs(effect)));
  const bars = shown.map(
    ({ word, effect }) => html`
      <bdi class="word">${word}</bdi>
      <span class="diverging">
        <${Meter} share=${-effect / most} tone=${scale.down} />
        <${Meter} share=${effect / most} tone=${scale.up} />
      </span>
      <span class="number">${effect > 0 ? "+" : "−"}${Math.abs(effect).toFixed(2)}</span>
    `,
  );
  return html`
    <div class="bars">${bars}</div>
    <p class="note">What each word adds to the log-odds of ${scale.odds}.</p>
  `;
}
