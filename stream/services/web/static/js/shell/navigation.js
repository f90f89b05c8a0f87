// The tabs, which a phone shows along the bottom, and the views under Settings.

import { Link } from "../components/controls.js";
import { Icon } from "../components/icons.js";
import { useAddress } from "../hooks/address.js";
import { useKeys } from "../hooks/keys.js";
import { html } from "../preact.js";
import { useViews } from "../views/registry.js";

/** @import { View } from "../views/registry.js" */

/**
 * `status` and `assignee` are dropped because each view has its own default for them.
 * @param {View} view
 */
const to = (view) => ({
  view: view.name,
  post: "",
  item: "",
  suggestion: "",
  show: "",
  measure: "",
  against: "",
  status: "",
  assignee: "",
});
const mark = (/** @type {boolean} */ isCurrent) => (isCurrent ? "page" : undefined);

export function Tabs() {
  const { go } = useAddress();
  const { current, offered, tabs, settings } = useViews();
  useKeys(Object.fromEntries(offered.map((view) => [view.key, () => go(to(view))])));

  const links = tabs.map(
    (view) => html`
      <${Link} key=${view.name} to=${to(view)} aria-current=${mark(view === current)}>
        <${Icon} name=${view.icon} />${view.label}${view.Count && html`<${view.Count} />`}
      <//>
    `,
  );
  const [first] = settings;
  const toSettings =
    first &&
    html`
      <${Link} to=${to(first)} aria-current=${settings.includes(current) || undefined}>
        <${Icon} name="settings" />Settings
      <//>
    `;
  return html`<nav class="tabs" aria-label="Views">${links}${toSettings}</nav>`;
}

export function SettingsTabs() {
  const { current, settings } = useViews();
  const links = settings.map(
    (view) => html`
      <${Link} key=${view.name} to=${to(view)} aria-current=${mark(view === current)}>
        ${view.label}
      <//>
    `,
  );
  return html`<nav class="segments" aria-label="Settings">${links}</nav>`;
}
