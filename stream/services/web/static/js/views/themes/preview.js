// What the theme in the form would take in, of the posts under the filter.

import { ApiError, asApiError, queryString, send } from "../../api.js";
import { Segments } from "../../components/controls.js";
import { Empty, Failed, Loading } from "../../components/placeholders.js";
import { Byline, PostText } from "../../components/post.js";
import { count, percent, plural } from "../../format.js";
import { useLatest } from "../../hooks/lifecycle.js";
import { html, useLayoutEffect, useState } from "../../preact.js";

/** @import { Query } from "../../api.js" */
/** @import { ThemePreview } from "../../types/themes.js" */

const PAUSE_MS = 350;
/** @type {{preview: ThemePreview | null, error: ApiError | null, answered: string}} */
const UNTRIED = { preview: null, error: null, answered: "" };
const SAMPLES = [
  ["examples", "The surest"],
  ["borderline", "Only just in"],
];

/**
 * Tries the rule whenever typing pauses. The last preview stays while a query has a mistake.
 * @param {object | null} rule
 * @param {Query} filters
 */
export function usePreview(rule, filters) {
  const [trial, setTrial] = useState(UNTRIED);
  const [attempt, setAttempt] = useState(0);
  const ask = useLatest(() => send("POST", `theme-preview${queryString(filters)}`, rule ?? {}));
  const asked = rule ? JSON.stringify([rule, filters, attempt]) : "";

  useLayoutEffect(() => {
    if (!asked) return setTrial(UNTRIED);
    const overtaken = new AbortController();
    const timer = setTimeout(async () => {
      const outcome = await ask.current().catch(asApiError);
      if (overtaken.signal.aborted) return;
      const news =
        outcome instanceof ApiError ? { error: outcome } : { preview: outcome, error: null };
      setTrial((last) => ({ ...last, ...news, answered: asked }));
    }, PAUSE_MS);
    overtaken.signal.addEventListener("abort", () => clearTimeout(timer));
    return () => overtaken.abort();
  }, [asked]);

  return { ...trial, busy: asked !== trial.answered, reload: () => setAttempt(attempt + 1) };
}

/** @param {{trial: ReturnType<typeof usePreview>}} props */
export const Preview = ({ trial }) => html`
  <section class="card theme-preview" aria-label="Preview">
    <div class="card-head">
      <h2>Preview</h2>
      <span class="note">${trial.error?.fault && trial.preview ? "As it was before the mistake" : "On the posts chosen above"}</span>
    </div>
    <${Outcome} ...${trial} />
  </section>
`;

/** @param {ReturnType<typeof usePreview>} props */
function Outcome({ preview, error, busy, reload }) {
  const [chosen, setChosen] = useState("examples");
  if (error && !error.fault) return html`<${Failed} error=${error} reload=${reload} />`;
  if (!preview && busy) return html`<${Loading} lines=${5} />`;
  if (!preview) {
    return html`<${Empty} title=${error ? "Put the query right" : "Type a few words"}>The posts that it takes in will appear here.<//>`;
  }
  const { posts, matches, estimated, examples, borderline } = preview;
  if (!posts) {
    return html`<${Empty} title="No posts to try it on">Choose a longer period, or save it now: it applies to new posts too.<//>`;
  }
  const shown = chosen === "borderline" && borderline.length ? borderline : examples;
  const rows = shown.map(
    (post) => html`<li key=${post.id}><${Byline} post=${post} /><${PostText} post=${post} /></li>`,
  );
  return html`
    <div aria-busy=${busy || undefined}>
      <div class="theme-tally">
        <p role="status">
          <strong>${estimated && "≈ "}${count(matches)}</strong> of ${plural(posts, "post")} (${percent(matches / posts)})
        </p>
        ${borderline.length > 0 && html`<${Segments} label="Examples" choices=${SAMPLES} chosen=${chosen} onChoose=${setChosen} />`}
      </div>
      ${rows.length ? html`<ol class="examples" tabindex="0" aria-label="Example posts">${rows}</ol>` : html`<${Empty} title="None found">Try the words that people would use themselves.<//>`}
    </div>
  `;
}
