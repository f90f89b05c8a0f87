// Why the page is not updating: a sentence for the team, and the detail for whoever runs it.

import { Cause } from "../components/placeholders.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { html } from "../preact.js";

/** @import { ApiError } from "../api.js" */

const KEEPS_TRYING = "This page keeps trying, and catches up by itself.";

export function Banner() {
  const { problem, failure } = useHeartbeat();
  const [consequence, cause] = failure
    ? explain(failure)
    : [
        "New posts and changes are not coming through. What is shown was right when they stopped.",
        problem,
      ];
  return html`
    <div id="banner" class="banner" role="alert" hidden=${!problem}>
      ${problem && html`<p><b>Not updating.</b> ${consequence}</p><${Cause} text=${cause} />`}
    </div>
  `;
}

/** @param {ApiError} failure */
const explain = ({ message, details }) =>
  details
    ? [`Polarity cannot read its stored posts just now. ${KEEPS_TRYING}`, details]
    : [
        `Polarity is not answering. ${KEEPS_TRYING}`,
        `${message} Check that “polarity up” or “polarity web” is running, and see its log.`,
      ];
