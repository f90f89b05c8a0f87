// Starts the page: the views, the shared filters, and the heartbeat that keeps them live.

import { follow, go, link, onChange, state } from "./address.js";
import { get } from "./api.js";
import { byId, fill } from "./dom.js";
import { drawerKeys, syncDrawer } from "./drawer.js";
import { showFilters, stepPeriod } from "./filters.js";
import { count } from "./format.js";
import { listenForKeys, showShortcuts } from "./keys.js";
import * as model from "./model.js";
import * as overview from "./overview.js";
import * as review from "./review.js";
import { askForToken, signInFromLink } from "./session.js";
import { toggleTheme } from "./theme.js";
import { loading } from "./widgets.js";

const VIEWS = new Map(Object.entries({ overview, review, model }));
const HEARTBEAT_MS = 2000;
const REDRAW_MS = 10_000; // Recent periods move on even when no post arrives.
const NOTABLE_LAG = 5000;

const viewName = () => (VIEWS.has(state.view) ? state.view : "overview");
const view = () => VIEWS.get(viewName());
const toView = (name) => ({ view: name === "overview" ? "" : name, post: "" });
const tabs = document.querySelectorAll("nav a");

let status = null;
let drawnAt = 0;

function show(changed) {
  for (const tab of tabs) {
    tab.href = link(toView(tab.dataset.view));
    tab.ariaCurrent = tab.dataset.view === viewName() ? "page" : null;
  }
  byId("title").textContent = view().title(status);
  document.title = `${view().title(status)} · Polarity`;
  byId("filters").hidden = view() === model;
  showFilters({ brands: status.brands });
  if (changed.includes("view")) byId("view").replaceChildren(view().element);
  view().load(changed);
  syncDrawer();
}

function showPulse(problem) {
  const [tone, text] = problem
    ? ["negative", "Not updating"]
    : status.lag > NOTABLE_LAG
      ? ["waiting", `${count(status.lag)} behind`]
      : status.ready
        ? ["positive", "Live"]
        : ["waiting", "Starting"];
  byId("pulse").className = `pulse ${tone}`;
  byId("pulse").textContent = text;
  byId("banner").hidden = !problem;
  fill(byId("banner"), problem);
}

async function beat() {
  const before = status;
  try {
    status = await get("status");
  } catch (error) {
    if (error.status !== 401) return showPulse(error.message);
    await askForToken();
    return beat();
  }
  showPulse(status.problem);
  if (!before) return show(Object.keys(state));
  byId("title").textContent = view().title(status);
  showFilters({ brands: status.brands });
  const news = status.revision !== before.revision || status.ready !== before.ready;
  if (news || view() !== overview || Date.now() - drawnAt > REDRAW_MS) {
    drawnAt = Date.now();
    view().refresh(status);
  }
}

const everywhere = {
  o: () => go(toView("overview")),
  r: () => go(toView("review")),
  m: () => go(toView("model")),
  b: () => byId("brand").focus(),
  "[": () => stepPeriod(-1),
  "]": () => stepPeriod(+1),
};

for (const tab of tabs) tab.onclick = follow(toView(tab.dataset.view));
byId("theme").onclick = toggleTheme;
byId("help").onclick = showShortcuts;
listenForKeys(() => ({
  t: toggleTheme,
  "?": showShortcuts,
  ...(state.post ? drawerKeys() : { ...everywhere, ...view().keys() }),
}));
onChange((changed) => status && show(changed));
fill(byId("view"), loading(6));

await signInFromLink();
for (;;) {
  if (!status || !document.hidden) await beat().catch(reportError);
  await new Promise((resolve) => setTimeout(resolve, HEARTBEAT_MS));
}
