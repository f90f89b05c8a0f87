// What the rule in the form would match among the stored posts.

import { ApiError, asApiError, send } from "../../api.js";
import { Segments } from "../../components/controls.js";
import { Empty, Failed, Loading } from "../../components/placeholders.js";
import { Byline, PostText } from "../../components/post.js";
import { count, plural } from "../../format.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useLatest } from "../../hooks/lifecycle.js";
import { html, useLayoutEffect, useState } from "../../preact.js";
import { ruleOf } from "./draft.js";

/** @import { Brand, Found, Preview, RuleFault } from "../../types/brands.js" */
/** @import { Draft } from "./draft.js" */
/**
 * @typedef {object} Trial
 * @property {Preview | null} preview Of the last rule that had no fault.
 * @property {RuleFault | null} fault
 * @property {ApiError | null} error
 * @property {string} asked The request that this answers.
 */

const PAUSE_MS = 250;
/** @type {Trial} */
const UNTRIED = { preview: null, fault: null, error: null, asked: "" };

/**
 * Tries the draft whenever typing pauses.
 * @param {Draft} draft
 * @param {Brand} [saved]
 */
export function useTrial(draft, saved) {
  const [trial, setTrial] = useState(UNTRIED);
  const [attempt, setAttempt] = useState(0);
  const hasPosts = Boolean(useHeartbeat().status?.posts);
  const body = useLatest({ name: draft.name, rule: ruleOf(draft), saved: saved?.name ?? "" });
  const asked = draft.name.trim() && JSON.stringify([body.current, attempt, hasPosts]);

  useLayoutEffect(() => {
    if (!asked) return setTrial(UNTRIED);
    let overtaken = false;
    const timer = setTimeout(async () => {
      const answer = await send("POST", "brand-preview", body.current).catch(asApiError);
      if (overtaken) return;
      if (answer instanceof ApiError) setTrial({ ...UNTRIED, error: answer, asked });
      else if (answer.fault) setTrial(({ preview }) => ({ ...UNTRIED, ...answer, preview, asked }));
      else setTrial({ ...UNTRIED, preview: answer, asked });
    }, PAUSE_MS);
    return () => {
      overtaken = true;
      clearTimeout(timer);
    };
  }, [asked]);

  return { ...trial, busy: asked !== trial.asked, reload: () => setAttempt(attempt + 1) };
}

/** @param {{trial: ReturnType<typeof useTrial>, changed: boolean}} props */
export const PreviewPanel = ({ trial, changed }) => html`
  <section class="card brand-preview" aria-label="Preview" aria-busy=${trial.busy}>
    <div class="card-head">
      <h2>Preview</h2>
      ${trial.fault && trial.preview && html`<span class="note">As it was before the mistake</span>`}
    </div>
    <${Outcome} trial=${trial} changed=${changed} />
  </section>
`;

/** @param {{trial: ReturnType<typeof useTrial>, changed: boolean}} props */
function Outcome({ trial: { preview, fault, error, busy, reload }, changed }) {
  const [chosen, setChosen] = useState("matches");
  if (error) return html`<${Failed} error=${error} reload=${reload} />`;
  if (!preview && busy) return html`<${Loading} lines=${5} />`;
  if (!preview) {
    const title = fault ? "Put the marked field right" : "Type a name";
    return html`<${Empty} title=${title}>The stored posts that match will appear here.<//>`;
  }
  if (!preview.posts) {
    return html`<${Empty} title="No posts to try it on yet">
      Save it now. Posts that match are counted as they arrive.
    <//>`;
  }

  const { matches, gained, lost, exact } = preview;
  const amount = (/** @type {Found} */ found) => amountOf(found, exact);
  const compared = changed && gained && lost;
  const shown = compared && (chosen === "gained" || chosen === "lost") ? chosen : "matches";
  const choices = compared && [
    ["matches", "All matches"],
    ["gained", `Gains ${amount(gained)}`],
    ["lost", `Loses ${amount(lost)}`],
  ];
  const examples = (preview[shown]?.examples ?? []).map(
    (post) => html`<li key=${post.id}><${Byline} post=${post} /><${PostText} post=${post} /></li>`,
  );
  return html`
    <div class=${fault ? "brand-matches before-fault" : "brand-matches"}>
      <p role="status">
        <strong>${amount(matches)}</strong>
        ${` of ${plural(preview.posts, "stored post")} ${matches.count === 1 ? "matches" : "match"}`}
        ${!exact && html`<span class="note">Estimated from ${count(preview.examined)} of them</span>`}
      </p>
      ${choices && html`<${Segments} label="Against the saved rule" choices=${choices} chosen=${shown} onChoose=${setChosen} />`}
      ${
        examples.length
          ? html`<ol class="examples" tabindex="0" aria-label="Example posts">${examples}</ol>`
          : html`<${Empty} title="None found">${NONE_FOUND[shown]}<//>`
      }
    </div>
  `;
}

const NONE_FOUND = {
  matches: "Check the spelling, or add other names. Sources collect a new brand once it is saved.",
  gained: "This change finds no post that the saved rule misses.",
  lost: "This change keeps the posts that the saved rule finds.",
};

/** An estimate has two digits' worth of meaning. @type {(found: Found, exact: boolean) => string} */
export const amountOf = ({ count: posts }, exact) =>
  exact ? count(posts) : `≈ ${posts.toLocaleString("en", { maximumSignificantDigits: 2 })}`;
