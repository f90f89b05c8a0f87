// News that must reach people wherever they are: labels that did not go through, and new models.

import { count, plural } from "../format.js";
import { useAddress } from "../hooks/address.js";
import { useLabelWriter } from "../hooks/labelling.js";
import { useAnswer } from "../hooks/polling.js";
import { html, useState } from "../preact.js";
import { inBrowser } from "../storage.js";
import { Link } from "./controls.js";
import { OUTCOMES } from "./labeller.js";
import { verdictOn } from "./retraining.js";

/** @import { Children } from "../preact.js" */

const DISMISSED = "polarity-decision-dismissed";
const NEWS_MS = 24 * 3600 * 1000;
const MOST_FAILURES = 2;

export const Notices = () => html`<div class="notices"><${LabelTrouble} /><${ModelNews} /></div>`;

/** @param {{tone: string, role: string, title: string, text: Children, children: Children}} props */
const Notice = ({ tone, role, title, text, children }) => html`
  <div class="notice ${tone}" role=${role}>
    <strong>${title}</strong>
    <p>${text}</p>
    <div class="notice-actions">${children}</div>
  </div>
`;

function LabelTrouble() {
  const writer = useLabelWriter();
  const { address } = useAddress();
  const waiting = writer.all.filter(({ pending }) => pending.length).length;
  const retrying =
    writer.trouble &&
    html`
      <${Notice}
        tone="waiting"
        role="alert"
        title="${plural(waiting, "label")} not confirmed yet"
        text=${html`Keep this tab open, and it will keep trying. <span class="note">${writer.trouble}</span>`}
      >
        <button class="plain" onClick=${() => writer.giveUp()}>Stop trying</button>
      <//>
    `;
  // The drawer says so itself.
  const failed = writer.all.filter(({ post, outcome }) => outcome?.why && post.id !== address.post);
  const failures = failed.slice(0, MOST_FAILURES).map((progress, index) => {
    const { post, outcome } = progress;
    const others = index === MOST_FAILURES - 1 ? failed.length - MOST_FAILURES : 0;
    return html`
      <${Notice}
        key=${post.id}
        tone="negative"
        role="alert"
        title="${outcome && OUTCOMES[outcome.kind]}${others ? `, and ${count(others)} more` : ""}"
        text=${html`<q dir="auto">${post.text}</q>${outcome?.why}`}
      >
        <${Link} to=${{ post: post.id }}>Open the post<//>
        <button class="plain" onClick=${() => writer.dismiss(progress)}>Dismiss</button>
      <//>
    `;
  });
  return [retrying, ...failures];
}

function ModelNews() {
  const { answer } = useAnswer("trainer", {}, { poll: "change" });
  const [dismissed, setDismissed] = useState(() => inBrowser.get(DISMISSED));
  const decision = answer?.last_decision;
  if (!decision || decision.at === dismissed) return null;
  const isNews = decision.held_back
    ? answer.trainer?.held_back
    : Date.now() - Date.parse(decision.at) < NEWS_MS;
  if (!isNews) return null;

  const dismiss = () => {
    inBrowser.set(DISMISSED, decision.at);
    setDismissed(decision.at);
  };
  const { tone, title, text } = verdictOn(decision);
  const effect = answer.held
    ? " It is not in use yet, because an earlier model has been pinned."
    : " Earlier posts are read again with it, so figures may move a little.";
  return html`
    <${Notice} tone=${tone} role="status" title=${title} text=${text + (decision.promoted ? effect : "")}>
      <span onClick=${dismiss}><${Link} to=${{ view: "model", item: "" }}>See the model<//></span>
      <button class="plain" onClick=${dismiss}>Dismiss</button>
    <//>
  `;
}
