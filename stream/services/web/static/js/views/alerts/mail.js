// The server that sends mail, with the settings of the usual providers filled in.

import { Field } from "../../components/forms.js";
import { html, useState } from "../../preact.js";

/** @typedef {Record<"server" | "port" | "security" | "user" | "password" | "from", string>} MailServer */

/** @type {MailServer} */
export const NO_SERVER = {
  server: "",
  port: "",
  security: "starttls",
  user: "",
  password: "",
  from: "",
};

const PROVIDERS = [
  {
    name: "Another server",
    server: "",
    hint: "Whoever runs your mail can give you its “SMTP settings”.",
  },
  {
    name: "Gmail or Google Workspace",
    server: "smtp.gmail.com",
    hint: "Use an app password, from myaccount.google.com/apppasswords.",
  },
  {
    name: "Microsoft 365",
    server: "smtp.office365.com",
    hint: "Your admin must allow “Authenticated SMTP” with a password, which many do not.",
  },
  { name: "Fastmail", server: "smtp.fastmail.com", hint: "Use an app password." },
];
const SECURITY = [
  ["starttls", "STARTTLS (usual)", "587"],
  ["ssl", "SSL/TLS", "465"],
  ["insecure", "None", "25"],
];

/** @param {{value: MailServer, onChange: (value: MailServer) => void}} props */
export function MailServerFields({ value, onChange }) {
  const [chosen, setChosen] = useState("");
  /** @param {keyof MailServer} name */
  const bound = (name) => ({
    value: value[name],
    autocomplete: name === "password" ? "new-password" : "off",
    onInput: (/** @type {{currentTarget: HTMLInputElement}} */ event) =>
      onChange({ ...value, [name]: event.currentTarget.value }),
  });
  /** @param {{currentTarget: HTMLSelectElement}} event */
  function onProvider({ currentTarget: { value: server } }) {
    setChosen(server);
    onChange({ ...value, server, port: "", security: "starttls" });
  }

  const usualPort = SECURITY.find(([name]) => name === value.security)?.[2];
  const server = html`
    <${Field} label="Server"><input required placeholder="smtp.example.com" autocapitalize="off" ...${bound("server")} /><//>
    <div class="field-row">
      <${Field} label="Security">
        <select ...${bound("security")}>
          ${SECURITY.map(([name, text]) => html`<option value=${name}>${text}</option>`)}
        </select>
      <//>
      <${Field} label="Port"><input type="number" min="1" max="65535" placeholder=${usualPort} ...${bound("port")} /><//>
    </div>
  `;
  return html`
    <${Field} label="Mail provider" hint=${PROVIDERS.find((each) => each.server === chosen)?.hint}>
      <select value=${chosen} onChange=${onProvider}>
        ${PROVIDERS.map(({ name, server }) => html`<option value=${server}>${name}</option>`)}
      </select>
    <//>
    ${!chosen && server}
    <div class="field-row">
      <${Field} label="User name"><input required=${Boolean(chosen)} autocapitalize="off" ...${bound("user")} /><//>
      <${Field} label="Password"><input type="password" required=${Boolean(value.user)} ...${bound("password")} /><//>
    </div>
    <${Field} label="From">
      <input type="email" required=${!value.user.includes("@")} placeholder=${value.user.includes("@") ? value.user : "alerts@example.com"} ...${bound("from")} />
    <//>
  `;
}
