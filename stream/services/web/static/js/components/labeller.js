// The buttons that label a post and its brands.

import { side, words } from "../format.js";
import { useOnChange } from "../hooks/lifecycle.js";
import { html, useRef } from "../preact.js";
import { classNames } from "./controls.js";
import { Verdict } from "./display.js";

/** @import { Labelling } from "../hooks/labelling.js" */
/** @import { Outcome } from "../hooks/label-writer.js" */
/** @typedef {Labelling["subjects"][number]} Subject */

/** @type {Record<Outcome["kind"], string>} */
export const OUTCOMES = {
  saving: "Saving…",
  saved: "Saved",
  withdrawn: "Label removed",
  undone: "Undone",
  refused: "Not saved",
  unknown: "Not confirmed",
};

/**
 * A click handler that ignores the second half of a double click, which would otherwise act on
 * whatever the first half brought up, unread.
 * @param {() => unknown} act
 */
export const oneClick = (act) => (/** @type {MouseEvent} */ event) => {
  if (event.detail < 2) act();
};

/** @param {{labelling: Labelling}} props from `useLabelling` */
export function Labeller({ labelling }) {
  const { place, mayLabel, correction, subjects } = labelling;
  if (!mayLabel && place !== "drawer") return null;
  const rows = subjects.map(
    (subject, index) =>
      html`<${Choice} key=${subject.brand} labelling=${labelling} subject=${subject} index=${index} />`,
  );
  return html`
    <div class=${classNames("labeller", place === "list" && "compact", correction && "labelled")}>
      <div class="choices" ref=${labelling.choices}>${rows}</div>
      <${Saving} labelling=${labelling} />
    </div>
  `;
}

/** @param {{labelling: Labelling}} props */
function Saving({ labelling }) {
  const { place, mayLabel, correction, outcome, troubled, canUndo } = labelling;
  const line = useRef(/** @type {HTMLElement | null} */ (null));
  const removable = place === "drawer" && mayLabel && Boolean(correction);
  const hadFocus = line.current?.contains(document.activeElement);
  useOnChange(`${canUndo} ${removable}`, () => {
    // These buttons hide themselves, and the focus must not be left on one.
    if (hadFocus) labelling.focusRow(labelling.row);
  });

  const stuck = troubled && outcome?.kind === "saving";
  const said = stuck ? "Not confirmed yet. Still trying…" : outcome && OUTCOMES[outcome.kind];
  // A row of a list has no room for the reason, which the page's notice gives.
  const text = outcome?.why && place !== "list" ? `${said}. ${outcome.why}` : said;
  const tone = classNames(outcome?.kind === "saved" && "saved", outcome?.why && "failure");
  const author = place !== "list" && correction?.by;
  return html`
    <div class="saving" ref=${line}>
      ${author && html`<span class="note by">Labelled by <bdi>${author}</bdi></span>`}
      <span class="outcome ${tone}" role="status">${text}</span>
      <button class="plain" hidden=${!canUndo || place === "review"} onClick=${oneClick(labelling.undo)}>
        Undo
      </button>
      <button class="plain" hidden=${!removable} onClick=${oneClick(labelling.withdraw)}>
        Remove label
      </button>
    </div>
  `;
}

/** @param {{labelling: Labelling, subject: Subject, index: number}} props */
function Choice({ labelling, subject: { brand, given, sent }, index }) {
  const { post, place, mayLabel, subjects, row, choose, setRow } = labelling;
  const current = index === row && subjects.length > 1 && mayLabel;
  const showsKeys = place !== "list";
  // In a list, the row's link and the number keys serve the keyboard, without three stops a post.
  const tabindex = showsKeys ? undefined : -1;
  const buttons = post.classes.map(
    (label, at) => html`
      <button
        class=${classNames(side(label), label === sent && "sent")}
        aria-pressed=${label === given}
        tabindex=${tabindex}
        onClick=${oneClick(() => choose(label, brand))}
        onFocus=${() => setRow(index)}
      >
        ${showsKeys && html`<kbd aria-hidden="true">${at + 1}</kbd>`}${words(label)}
      </button>
    `,
  );
  // The label of a post that names one brand is that brand's too.
  const lone = post.brands.length === 1 && subjects.length === 1 ? post.brands[0] : undefined;
  const judged = post.brands.find(({ name }) => name === brand) ?? lone ?? post;
  const name = brand ?? lone?.name ?? "Whole post";
  const standing =
    place === "drawer" &&
    html`
      <${Verdict} label=${given ?? judged.label} />
      <span class="note">${provenance(given, judged.label)}</span>
    `;
  return html`
    <div
      class=${classNames("choice", current && "current")}
      role="group"
      aria-label="Label: ${name}"
      tabindex="-1"
    >
      ${(showsKeys || brand) && html`<span class="subject"><bdi>${name}</bdi>${standing}</span>`}
      ${mayLabel && html`<div class="segments">${buttons}</div>`}
    </div>
  `;
}

/** @type {(given: string | undefined, guess: string) => string} */
function provenance(given, guess) {
  if (!given) return "The model's reading";
  return given === guess ? "Confirmed" : `Corrected from ${words(guess).toLowerCase()}`;
}
