// The frame of the page: the header, the view that the address names, and the dialogs over it.

import { BrandMenu, Chips } from "../components/filter-bar.js";
import { Notices } from "../components/notices.js";
import { PeriodPicker } from "../components/period.js";
import { Empty, ErrorBoundary, Loading } from "../components/placeholders.js";
import { useAddress } from "../hooks/address.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { KeyScope } from "../hooks/keys.js";
import { useSession } from "../hooks/session.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { IncidentNotice } from "../views/alerts/elsewhere.js";
import { PostDrawer } from "../views/post/drawer.js";
import { useViews } from "../views/registry.js";
import { useWelcome } from "../views/welcome/arrival.js";
import { Banner } from "./banner.js";
import { Header } from "./header.js";
import { HistoryProgress } from "./history.js";
import { Losses } from "./losses.js";
import { SettingsTabs } from "./navigation.js";
import { Shortcuts } from "./shortcuts.js";
import { SignIn } from "./sign-in.js";

/** @import { ListHandle, ListRef } from "../views/types.js" */

export function App() {
  const { address } = useAddress();
  const { status } = useHeartbeat();
  const locked = useSession().state === "locked";
  const [helping, setHelping] = useState(false);
  const list = useRef(/** @type {ListHandle | null} */ (null));

  return html`
    <${KeyScope} enabled=${!helping && !locked}>
      <a class="skip" href="#view">Skip to the content</a>
      <${Header} onHelp=${() => setHelping(true)} />
      <${KeyScope} enabled=${!address.post}><${Main} list=${list} /><//>
      ${status && html`<${Notices} />`}
      <${PostDrawer} id=${status ? address.post : ""} list=${list} />
    <//>
    <${Shortcuts} open=${helping} onDismiss=${() => setHelping(false)} />
    <${SignIn} />
  `;
}

/** @param {{list: ListRef}} props */
function Main({ list }) {
  const { address } = useAddress();
  const { status, failure } = useHeartbeat();
  // With no period in the address, the server picks one that has posts.
  const [pickedPeriod, setPickedPeriod] = useState("");
  const { current: view, offered, settings } = useViews();
  const title = (status && view.title?.(address, status)) ?? view.label;

  useWelcome();
  useLayoutEffect(() => {
    document.title = `${title} · Polarity`;
  }, [title]);

  const Content = offered.includes(view) ? view.Component : NotOffered;
  const content = status
    ? html`<${Content} list=${list} onPeriod=${setPickedPeriod} />`
    : html`<${failure ? Waiting : Loading} lines=${6} />`;
  const filters =
    status &&
    view.filtered &&
    html`<div class="filters"><${Chips} only="Time" /><${BrandMenu} /><${PeriodPicker} picked=${pickedPeriod} /></div>`;
  return html`
    <main>
      <${Banner} />
      ${status && html`<${IncidentNotice} />`}
      <${Losses} losses=${status?.losses ?? []} />
      <${HistoryProgress} history=${status?.history} />
      <div class=${view.ownHeading && status ? "unseen" : "heading"}>
        <h1>${title}</h1>
        ${filters}
        ${status && view.Filters && html`<${view.Filters} />`}
        ${status && settings.includes(view) && html`<${SettingsTabs} />`}
      </div>
      <div id="view" tabindex="-1"><${ErrorBoundary} key=${view.name}>${content}<//></div>
    </main>
  `;
}

const Waiting = () => html`
  <div class="card">
    <${Empty} title="Nothing can be shown yet">This will fill in by itself. There is no need to reload.<//>
  </div>
`;

const NotOffered = () => html`
  <div class="card">
    <${Empty} title="Your role does not include this">Ask an admin if you need it.<//>
  </div>
`;
