// Handles that many posts use and a brand's rule misses. Until they are added, its figures mislead.

import { get } from "../../api.js";
import { Problem } from "../../components/forms.js";
import { count } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useState } from "../../preact.js";
import { inBrowser } from "../../storage.js";
import { draftOf, listed, saveDraft, terms } from "./draft.js";

/** @import { MissedTag } from "../../types/brands.js" */

const DISMISSED = "polarity-tags-dismissed";
const MOST_SHOWN = 6;

/** @param {MissedTag} missed */
const keyOf = ({ brand, tag }) => `${tag} ${brand}`;

export function MissedTags() {
  const skip = !usePerson().may("editor");
  const { answer, reload } = useAnswer("missed-tags", {}, { poll: "change", restMs: 10_000, skip });
  const { refresh } = useHeartbeat();
  const { busy, error, run } = useAction();
  const [dismissed, setDismissed] = useState(() => inBrowser.get(DISMISSED)?.split("\n") ?? []);
  const missed = (answer?.missed ?? [])
    .filter((each) => !dismissed.includes(keyOf(each)))
    .slice(0, MOST_SHOWN);
  if (!missed.length) return null;

  // The button that was pressed is about to go, and would take the focus with it.
  const leave = () => document.getElementById("view")?.focus({ preventScroll: true });
  /** @param {MissedTag} chosen */
  async function add(chosen) {
    if (await run(() => addToRule(chosen).then(reload))) leave();
    refresh();
  }
  function dismiss() {
    const keys = [...dismissed, ...missed.map(keyOf)];
    setDismissed(keys);
    leave();
    inBrowser.set(DISMISSED, keys.join("\n"));
  }
  const offers = missed.map(
    (each) => html`
      <button key=${keyOf(each)} aria-busy=${busy} onClick=${() => add(each)}>
        <span>
          Add <b><bdi>${each.tag}</bdi></b> to <bdi>${each.brand}</bdi>${" "}
          <span class="note">${answer?.exact ? "" : "≈ "}${count(each.posts)} posts</span>
        </span>
      </button>
    `,
  );
  return html`
    <section class="brand-caution waiting missed-tags" aria-label="Missed posts">
      <p><b>Many posts are not counted for their brand.</b> They use a name that its rule lacks.</p>
      <div class="offers">${offers}<button onClick=${dismiss}>Leave these out</button></div>
      <${Problem} error=${error} />
    </section>
  `;
}

/** @param {MissedTag} missed */
async function addToRule({ brand, tag }) {
  const saved = (await get("brands")).brands.find(({ name }) => name === brand);
  if (!saved) return;
  const draft = draftOf(saved);
  const field = draft.mode === "query" ? "besides" : "others";
  await saveDraft({ ...draft, [field]: terms([...listed(draft[field]), tag]) }, saved);
}
