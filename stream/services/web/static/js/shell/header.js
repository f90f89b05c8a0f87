// The bar at the top: the views, whether the page is live, light or dark, and the help.

import { count } from "../format.js";
import { useAddress } from "../hooks/address.js";
import { useAppearance } from "../hooks/appearance.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { KeyScope, useKeys } from "../hooks/keys.js";
import { html } from "../preact.js";
import { Tabs } from "./navigation.js";
import { AccountMenu } from "./sign-in.js";

/** @import { Heartbeat } from "../hooks/heartbeat.js" */

const NOTABLE_LAG = 5000;

/** @param {{onHelp: () => void}} props */
export function Header({ onHelp }) {
  const { address } = useAddress();
  const { toggle } = useAppearance();
  const { tone, text } = pulse(useHeartbeat());
  useKeys({ t: toggle, "?": onHelp });

  return html`
    <header class="top">
      <div class="top-inner">
        <a class="wordmark" href="./">
          <img src="static/icon.svg" alt="" width="22" height="22" />Polarity
        </a>
        <${KeyScope} enabled=${!address.post}><${Tabs} /><//>
        <span class="pulse ${tone}">${text}</span>
        <button
          class="icon"
          aria-label="Switch between light and dark"
          title="Light or dark (t)"
          onClick=${toggle}
        >
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <circle cx="8" cy="8" r="6" />
            <path class="solid" d="M8 2a6 6 0 0 1 0 12z" />
          </svg>
        </button>
        <button
          id="help"
          class="icon"
          aria-label="Keyboard shortcuts"
          title="Keyboard shortcuts (?)"
          onClick=${onHelp}
        >
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <rect x="1" y="3.5" width="14" height="9" rx="2" />
            <path d="M4 6.5h.01M6.7 6.5h.01M9.3 6.5h.01M12 6.5h.01M5 9.7h6" />
          </svg>
        </button>
        <${AccountMenu} />
      </div>
    </header>
  `;
}

/** @param {Heartbeat} heartbeat */
function pulse({ status, problem }) {
  if (problem) return { tone: "negative", text: "Not updating" };
  if (!status) return { tone: "neutral", text: "Connecting" };
  const { lag } = status;
  if (lag > NOTABLE_LAG) return { tone: "waiting", text: `Catching up on ${count(lag)} posts` };
  return status.ready ? { tone: "positive", text: "Live" } : { tone: "waiting", text: "Starting" };
}
