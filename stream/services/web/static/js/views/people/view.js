// Who may use the page, and what each may do.

import { ApiError, asApiError, send } from "../../api.js";
import { Avatar } from "../../components/avatar.js";
import { Card } from "../../components/display.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { moment, plural, words } from "../../format.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { html, useState } from "../../preact.js";
import { AddPerson, pathOf, RemovePerson, ReplaceLink, ROLES, ShowLink } from "./dialogs.js";

/** @import { Invited, Member, Team } from "../../types/team.js" */
/** @typedef {{adding?: boolean, relinking?: Member, removing?: Member}} Asking */

export function PeopleView() {
  const request = useAnswer("people", {}, { poll: "beat" });
  const [asking, ask] = useState(/** @type {Asking} */ ({}));
  const [invited, setInvited] = useState(/** @type {Invited | null} */ (null));
  const team = request.answer;
  // One dialog closes before the next opens, so that the focus returns to the button behind both.
  const isAsking = Object.keys(asking).length > 0;

  /** @param {Invited} [outcome] */
  function onDone(outcome) {
    if (outcome?.invitation) setInvited(outcome);
    request.reload();
  }
  const shared = { team, onDone, onClose: () => ask({}) };
  const rows = team?.people.map(
    (member) => html`<${Row} key=${member.name} member=${member} ask=${ask} ...${shared} />`,
  );
  const nobody = html`
    <${Empty} title="Nobody has been added yet">
      Add yourself first, so that your notes and changes carry your name. Then add the others.
    <//>
  `;
  const add = html`
    <button class="primary" disabled=${!team || team.refusal} onClick=${() => ask({ adding: true })}>
      Add a person
    </button>
  `;
  return html`
    <div class="columns">
      <div class="stack">
        ${team && html`<${Protection} team=${team} />`}
        <${Card} title="Your team" note=${add}>
          ${rows ? html`<ol class="roll">${rows}</ol>` : html`<${Pending} request=${request} />`}
          ${rows?.length === 0 && nobody}
        <//>
      </div>
      <div class="stack"><${Roles} /><${Changes} /></div>
    </div>
    <${AddPerson} open=${Boolean(asking.adding)} ...${shared} />
    <${ReplaceLink} member=${asking.relinking} ...${shared} />
    <${RemovePerson} member=${asking.removing} ...${shared} />
    <${ShowLink} invited=${isAsking ? null : invited} team=${team} onClose=${() => setInvited(null)} />
  `;
}

/** @param {{member: Member, team: Team, ask: (asking: Asking) => void, onDone: () => void}} props */
function Row({ member, team, ask, onDone }) {
  const toast = useToast();
  const isMe = usePerson().name === member.name;
  const [chosen, setChosen] = useState("");
  const { name } = member;

  /** @param {Event & {currentTarget: HTMLSelectElement}} event */
  async function changeRole({ currentTarget: { value: role } }) {
    setChosen(role);
    const outcome = await send("PUT", pathOf(name), { role }).catch(asApiError);
    toast(outcome instanceof ApiError ? outcome.message : `${name} now has the role of ${role}.`);
    if (outcome instanceof ApiError) setChosen("");
    onDone();
  }
  if (chosen === member.role) setChosen("");

  const options = ROLES.map(([role]) => html`<option value=${role}>${words(role)}</option>`);
  const removal = { disabled: isMe, onClick: () => ask({ removing: member }) };
  return html`
    <li>
      <div class="person">
        <${Avatar} name=${name} />
        <div>
          <span><bdi>${name}</bdi>${isMe && " (you)"}</span>
          <span class="note">${presence(member, team)}</span>
        </div>
      </div>
      <div class="roll-tools">
        <select aria-label="Role of ${name}" value=${chosen || member.role} disabled=${isMe} onChange=${changeRole}>
          ${options}
        </select>
        <button aria-label="New link for ${name}" onClick=${() => ask({ relinking: member })}>
          New link
        </button>
        <button aria-label="Remove ${name}" ...${removal}>Remove</button>
      </div>
    </li>
  `;
}

/** @type {(member: Member, team: Team) => string} */
function presence({ sessions, has_link }, team) {
  if (sessions) return `Signed in on ${plural(sessions, "browser")}`;
  if (has_link) return "Has a link, and is not signed in";
  return team.proxy_role ? "Uses single sign-on" : "Has no link yet";
}

/**
 * What roles are worth on this page, where that is not obvious.
 * @param {{team: Team}} props
 */
function Protection({ team: { protection, proxy_role, refusal } }) {
  const locking = "ask your engineer to turn on signing in. The people listed here are kept.";
  const remedy =
    refusal ??
    (protection !== "sign_in" && "Start it with POLARITY_WEB__TOKEN set. See docs/access.md.");
  const others = proxy_role === "none" ? "is turned away" : `gets the role of ${proxy_role}`;
  const [title, text] = refusal
    ? ["People cannot be added yet", "Your engineer has to make room for them first."]
    : {
        this_machine: [
          "Only this computer can open the page, and it asks nobody to sign in",
          html`Names show who did what, but roles keep nobody out: whoever does not use a link is
            an admin. To share the page and make roles count, ${locking}`,
        ],
        none: [
          "Everybody who reaches this page is an admin",
          html`It has an address that others can open, and asks nobody to sign in. So you can add
            people only as admins, to see who did what. To have viewers and editors, ${locking}`,
        ],
        sign_in: proxy_role
          ? [
              "Single sign-on is in use",
              `Anybody who comes in through it and is not listed here ${others}.`,
            ]
          : [],
      }[protection];
  if (!title) return null;
  return html`
    <div class="guidance ${remedy ? "waiting" : "accent"}">
      <strong>${title}</strong>
      <p>${text}</p>
      ${remedy && html`<details><summary>Details for whoever runs Polarity</summary>${remedy}</details>`}
    </div>
  `;
}

function Roles() {
  const entries = ROLES.map(([role, may]) => html`<p><b>${words(role)}.</b> ${may}</p>`);
  return html`<${Card} title="Roles"><div class="prose">${entries}</div><//>`;
}

function Changes() {
  const changes = useAnswer("changes", {}, { poll: "beat" }).answer?.changes ?? [];
  if (!changes.length) return null;
  const entries = changes.map(
    ({ by, at, what }) => html`
      <li>
        <span><b><bdi>${by}</bdi></b> ${what}</span>
        <time class="note" datetime=${at}>${moment(at)}</time>
      </li>
    `,
  );
  return html`
    <${Card} title="Latest changes">
      <ol class="changes" tabindex="0" aria-label="Latest changes">${entries}</ol>
    <//>
  `;
}
