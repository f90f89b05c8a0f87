// Starts the page.

import { AddressProvider } from "./hooks/address.js";
import { AppearanceProvider } from "./hooks/appearance.js";
import { HeartbeatProvider } from "./hooks/heartbeat.js";
import { LabelProvider } from "./hooks/labelling.js";
import { SessionProvider } from "./hooks/session.js";
import { ToastProvider } from "./hooks/toast.js";
import { VisitProvider } from "./hooks/visit.js";
import { html, render } from "./preact.js";
import { App } from "./shell/app.js";

// Outermost first: each may use the hooks of those before it.
const PROVIDERS = [
  AppearanceProvider,
  ToastProvider,
  AddressProvider,
  SessionProvider,
  HeartbeatProvider,
  VisitProvider,
  LabelProvider,
];

render(
  PROVIDERS.reduceRight((inner, Provider) => html`<${Provider}>${inner}<//>`, html`<${App} />`),
  /** @type {HTMLElement} */ (document.getElementById("app")),
);
