// What is wrong: a sentence for the team, and the detail for whoever runs Polarity.

import { Cause } from "../components/placeholders.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { html } from "../preact.js";

/** @import { Heartbeat } from "../hooks/heartbeat.js" */

const KEEPS_TRYING = "This page keeps trying, and catches up by itself.";

export function Banner() {
  const heartbeat = useHeartbeat();
  const [consequence, cause] = explain(heartbeat);
  const [tone, title] = heartbeat.problem
    ? ["negative", "Not updating."]
    : ["waiting", "Needs attention."];
  return html`
    <div id="banner" class="banner ${tone}" role="alert" hidden=${!cause}>
      ${cause && html`<p><b>${title}</b> ${consequence}</p><${Cause} text=${cause} />`}
    </div>
  `;
}

/** @param {Heartbeat} heartbeat */
function explain({ failure, problem, status }) {
  if (failure?.details) {
    return [`Polarity cannot read its stored posts just now. ${KEEPS_TRYING}`, failure.details];
  }
  if (failure) {
    return [
      `Polarity is not answering. ${KEEPS_TRYING}`,
      `${failure.message} Check that “polarity up” or “polarity web” is running, and see its log.`,
    ];
  }
  if (problem) {
    return [
      "New posts and changes are not coming through. What is shown was right when they stopped.",
      problem,
    ];
  }
  return [
    "You can go on working, but the storage for posts has a fault. Tell whoever runs Polarity.",
    status?.warning,
  ];
}
