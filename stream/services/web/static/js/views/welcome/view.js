// The welcome: from an empty desk to its first posts. The step is `item` in the address.

import { Link } from "../../components/controls.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useLayoutEffect, useRef } from "../../preact.js";
import { Refusal } from "../brands/view.js";
import { leaveWelcome } from "./arrival.js";
import { OwnBrand, Rivals } from "./brands.js";
import { Arrivals, Supply } from "./posts.js";

/** @import { Brand } from "../../types/brands.js" */
/**
 * @typedef {object} StepProps
 * @property {Brand[]} brands
 * @property {() => Promise<void>} reload
 * @property {() => void} onNext
 */

const STEPS = [
  { name: "brand", label: "Your brand", title: "Which brand is yours?", Step: OwnBrand },
  { name: "rivals", label: "Rivals", title: "Who are its rivals?", Step: Rivals },
  { name: "source", label: "Source", title: "Where should posts come from?", Step: Supply },
  { name: "posts", label: "First posts", title: "Your first posts", Step: Arrivals },
];

export function WelcomeView() {
  const { may } = usePerson();
  useLayoutEffect(() => leaveWelcome, []);
  return html`<div class="welcome">${may("editor") ? html`<${Steps} />` : html`<${ForViewer} />`}</div>`;
}

function Steps() {
  const request = useAnswer("brands", {}, { poll: "beat" });
  const { address, go } = useAddress();
  const { answer } = request;
  const at = STEPS.findIndex((step) => step.name === address.item);
  // The step goes into the address at once, so that saving a brand cannot move it.
  const first = answer?.loaded && (answer.brands.length ? "source" : "brand");
  useLayoutEffect(() => {
    if (at < 0 && first) go({ item: first }, { replace: true });
  }, [at, first, go]);
  const heading = useRef(/** @type {HTMLElement | null} */ (null));
  useOnChange(at, () => document.activeElement?.matches("input") || heading.current?.focus());

  const current = STEPS[at];
  if (!answer?.loaded || !current)
    return html`<div class="card"><${Pending} request=${request} /></div>`;
  const links = STEPS.map(
    ({ name, label }, index) => html`
      <li class=${index < at ? "passed" : undefined}>
        <${Link} to=${{ item: name }} aria-current=${index === at ? "step" : undefined}>${label}<//>
      </li>
    `,
  );
  const onNext = () => go({ item: STEPS[at + 1]?.name });
  return html`
    <ol class="welcome-steps" aria-label="Steps">${links}</ol>
    ${answer.refusal && html`<${Refusal} refusal=${answer.refusal} />`}
    <section class="card welcome-step">
      <h2 ref=${heading} tabindex="-1">${current.title}</h2>
      <${current.Step} brands=${answer.brands} reload=${request.reload} onNext=${onNext} />
    </section>
    ${STEPS[at + 1] && html`<${Link} class="welcome-skip" to=${{ view: "", item: "" }}>Skip the setup<//>`}
  `;
}

function ForViewer() {
  const { go } = useAddress();
  const hasPosts = Boolean(useHeartbeat().status?.posts);
  useLayoutEffect(() => {
    if (hasPosts) go({ view: "", item: "" }, { replace: true });
  }, [hasPosts, go]);
  return html`
    <div class="card">
      <${Empty} title="This desk has not been set up yet">
        An editor or an admin can name the brands and bring in posts, so ask whoever invited you.${" "}
        The overview opens here as soon as the first posts arrive.
      <//>
    </div>
  `;
}
