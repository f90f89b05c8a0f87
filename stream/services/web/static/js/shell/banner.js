// Why the page is not updating: a sentence for the team, and the detail for whoever runs it.

import { useHeartbeat } from "../hooks/heartbeat.js";
import { html } from "../preact.js";

export function Banner() {
  const { status, problem } = useHeartbeat();
  const isReachable = problem === status?.problem;
  const consequence = isReachable
    ? "New posts and changes are not coming through. What is shown was right when they stopped."
    : "Polarity is not answering. This page keeps trying, and catches up by itself.";
  const detail = isReachable
    ? problem
    : `${problem} Check that “polarity up” or “polarity web” is running.`;
  return html`
    <div id="banner" class="banner" role="alert" hidden=${!problem}>
      ${
        problem &&
        html`
          <p><b>Not updating.</b> ${consequence}</p>
          <details><summary>Details for whoever runs Polarity</summary>${detail}</details>
        `
      }
    </div>
  `;
}
