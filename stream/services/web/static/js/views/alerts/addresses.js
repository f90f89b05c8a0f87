// Where messages go: saved addresses, new ones being entered, and a test of each.

import { send } from "../../api.js";
import { Field, Problem } from "../../components/forms.js";
import { Icon } from "../../components/icons.js";
import { useAction } from "../../hooks/action.js";
import { useFocusAfterRemoval, useOnChange } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { MailServerFields, NO_SERVER } from "./mail.js";
import { PAGE_ADDRESS } from "./rule.js";

/** @import { SavedAddress, TestResult } from "../../types/alerts.js" */
/** @import { MailServer } from "./mail.js" */
/**
 * @typedef {object} NewAddress
 * @property {number} id
 * @property {keyof typeof KINDS} kind
 * @property {string} text
 * @property {MailServer | null} mail Null sends through the server that was saved last.
 *
 * @typedef {SavedAddress | NewAddress} Destination
 */

const KINDS = {
  slack: {
    name: "Slack",
    label: "Slack webhook address",
    example: "https://hooks.slack.com/services/…",
    hint: "At api.slack.com/apps, create an app, turn on Incoming Webhooks, and add one for the channel.",
  },
  teams: {
    name: "Teams",
    label: "Teams workflow address",
    example: "https://….powerplatform.com/…",
    hint: "In the channel’s menu, choose Workflows, then “Send webhook alerts to a channel”, and copy its link.",
  },
  mail: {
    name: "Mail",
    label: "Send mail to",
    example: "ann@example.com, bo@example.com",
    hint: "",
  },
  webhook: {
    name: "Webhook",
    label: "Webhook address",
    example: "https://…",
    hint: "It gets each message as JSON, in a POST. An Apprise URL works here too.",
  },
};

let lastId = 0;

/**
 * An address as the API takes it.
 * @param {Destination} address
 */
export function entered(address) {
  if (!("id" in address)) return address.reference;
  const { text, mail } = address;
  return mail ? { to: text, ...mail, port: Number(mail.port) || null } : text;
}

/**
 * @param {object} props
 * @param {Destination[]} props.value
 * @param {(value: Destination[]) => void} props.onChange
 * @param {"mail"} [props.only]
 */
export function AddressList({ value, onChange, only }) {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  useFocusAfterRemoval(list, ".address-kinds button:first-of-type");
  const known = useAnswer("alert-addresses").answer?.addresses ?? [];
  const server = known.find((each) => each.server)?.server ?? null;
  const isChosen = (/** @type {SavedAddress} */ { reference }) =>
    value.some((each) => entered(each) === reference);

  const rows = value.map((address) => {
    /** @param {Destination[]} instead */
    const replace = (...instead) =>
      onChange(value.flatMap((each) => (each === address ? instead : each)));
    const key = "id" in address ? address.id : address.reference;
    return html`<${Row} key=${key} address=${address} server=${server} replace=${replace} />`;
  });
  /** @param {NewAddress["kind"]} kind */
  function add(kind) {
    const mail = kind === "mail" && !server ? NO_SERVER : null;
    onChange([...value, { id: ++lastId, kind, text: "", mail }]);
  }
  const kinds = /** @type {NewAddress["kind"][]} */ (only ? [only] : Object.keys(KINDS)).map(
    (kind) => html`
      <button type="button" aria-label="Add ${KINDS[kind].name}" onClick=${() => add(kind)}>+ ${KINDS[kind].name}</button>
    `,
  );
  const offers = known
    .filter((each) => !isChosen(each) && (!only || each.kind === only))
    .map(
      (each) => html`
        <button key=${each.reference} type="button" class="chip" onClick=${() => onChange([...value, each])}>
          + ${each.label}
        </button>
      `,
    );
  return html`
    <div class="addresses" ref=${list}>
      ${rows.length > 0 && html`<ol>${rows}</ol>`}
      <div class="address-kinds">${kinds}</div>
      ${offers.length > 0 && html`<div class="offers"><span class="note">Already in use:</span>${offers}</div>`}
    </div>
  `;
}

/**
 * @param {object} props
 * @param {Destination} props.address
 * @param {string | null} props.server the mail server that was saved last
 * @param {(...instead: Destination[]) => void} props.replace
 */
function Row({ address, server, replace }) {
  const { busy, error, run, clear } = useAction();
  const [results, setResults] = useState(/** @type {TestResult[]} */ ([]));
  useOnChange(address, () => {
    clear();
    setResults([]);
  });
  /** @param {{currentTarget: HTMLElement}} event */
  function test({ currentTarget }) {
    const fields = currentTarget.closest("li")?.querySelectorAll("input") ?? [];
    if (![...fields].every((field) => field.reportValidity())) return;
    setResults([]);
    const body = { notify: [entered(address)], page: PAGE_ADDRESS };
    run(async () => setResults((await send("POST", "alert-test", body)).results));
  }

  const isNew = "id" in address;
  const name = isNew ? KINDS[address.kind].name : address.label;
  const outcomes = results.map(({ to, problem }) =>
    problem
      ? html`<p class="failure"><b>Not delivered${results.length > 1 && ` to ${to}`}.</b> ${problem}</p>`
      : html`<p class="delivered positive"><${Icon} name="check" />Sent to ${to}. Check that it arrived.</p>`,
  );
  return html`
    <li class="address" role="group" aria-label=${name}>
      <div class="address-head">
        <strong>${name}${!isNew && address.server && html` <span class="note">through ${address.server}</span>`}</strong>
        <button type="button" class="icon" aria-label="Remove ${name}" onClick=${() => replace()}><${Icon} name="close" /></button>
      </div>
      ${isNew && html`<${Entry} address=${address} server=${server} onChange=${replace} />`}
      <button type="button" class="small address-test" aria-busy=${busy} onClick=${test}>
        ${busy ? "Sending…" : "Send a test"}
      </button>
      <div class="address-outcome" role="status">${outcomes}<${Problem} error=${error} /></div>
    </li>
  `;
}

/**
 * It takes the focus as it appears.
 * @param {{address: NewAddress, server: string | null, onChange: (to: NewAddress) => void}} props
 */
function Entry({ address, server, onChange }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  useLayoutEffect(() => input.current?.focus(), []);
  const { kind, text, mail } = address;
  const { label, example, hint } = KINDS[kind];
  const setMail = (/** @type {MailServer | null} */ mail) => onChange({ ...address, mail });

  const choice =
    kind === "mail" &&
    server &&
    html`
      <label class="tick">
        <input type="checkbox" checked=${!mail} onChange=${() => setMail(mail ? null : NO_SERVER)} />
        Send through ${server}, as before
      </label>
    `;
  return html`
    <div class="form address-entry">
      <${Field} label=${label} hint=${hint && `${hint} Once saved, it is never shown again.`}>
        <input
          ref=${input}
          value=${text}
          required
          placeholder=${example}
          inputmode=${kind === "mail" ? "email" : "url"}
          autocomplete="off"
          autocapitalize="off"
          spellcheck=${false}
          onInput=${() => onChange({ ...address, text: input.current?.value ?? "" })}
        />
      <//>
      ${choice}
      ${mail && html`<${MailServerFields} value=${mail} onChange=${setMail} />`}
    </div>
  `;
}
