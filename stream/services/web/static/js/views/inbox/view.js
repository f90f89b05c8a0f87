// The posts that the team has taken up, whatever their age.

import { Avatar } from "../../components/avatar.js";
import { Link } from "../../components/controls.js";
import { Card } from "../../components/display.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { PostList } from "../../components/post-list.js";
import { count } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";
import { MutedAuthors } from "./muted.js";

/** @import { Inbox } from "../../types/team.js" */
/** @import { ViewProps } from "../types.js" */

/** Each is named in the address by its `status`. */
const FOLDERS = [
  {
    status: "open",
    label: "Mine",
    title: "Open and yours",
    empty: "Posts that are assigned to you wait here until they are handled.",
  },
  {
    status: "assigned",
    label: "Team",
    title: "Open and assigned",
    empty: "Choose Assign on any post in the Overview, and it waits here until it is handled.",
  },
  {
    status: "handled",
    label: "Handled",
    title: "Handled",
    empty: "Posts that are marked handled are kept here, and still count in the figures.",
  },
  {
    status: "irrelevant",
    label: "Irrelevant",
    title: "Left out as irrelevant",
    empty: "Posts that are marked irrelevant leave the figures, and can be restored from here.",
  },
  {
    status: "muted",
    label: "Muted",
    title: "Posts of muted authors",
    empty: "To mute an author, open one of their posts.",
  },
];

/** @param {ViewProps} props */
export function InboxView({ list }) {
  const { address } = useAddress();
  const { name, may } = usePerson();
  const request = useAnswer("inbox", {}, { poll: "change" });
  // Nothing can be assigned to a viewer.
  const folders = FOLDERS.slice(may("editor") ? 0 : 1);
  const folder = folders.find((each) => each.status === address.status) ?? folders[0];
  if (!folder) return null;

  const { status } = folder;
  const assignee = { open: name, assigned: address.assignee }[status] ?? "";
  const title = status === "assigned" && assignee ? `Open for ${assignee}` : folder.title;
  const fold = status === "handled" || status === "irrelevant" ? "1" : "";
  const links = folders.map(
    (each) => html`
      <${Link} to=${{ status: each.status, assignee: "" }} aria-current=${each === folder ? "page" : undefined}>
        ${each.label}
      <//>
    `,
  );
  const workload = request.answer
    ? html`<${Workload} assignees=${request.answer.assignees} chosen=${assignee} />`
    : html`<${Pending} request=${request} />`;
  return html`
    <div class="columns inbox ${status}-folder">
      <${PostList} key=${status} list=${list} title=${title}
        filters=${{ period: "all", status, assignee, fold, theme: address.theme }}
        tools=${html`<nav class="segments" aria-label="Inbox">${links}</nav>`}
        empty=${html`<${Empty} title="Nothing here">${address.theme ? `None of these posts is about “${address.theme}”.` : folder.empty}<//>`}
      />
      ${status === "muted" ? html`<${MutedAuthors} />` : html`<${Card} title="Who has what">${workload}<//>`}
    </div>
  `;
}

/** @param {Inbox & {chosen: string}} props */
function Workload({ assignees, chosen }) {
  const me = usePerson().name;
  const rows = assignees.map(
    ({ name, open, assignable }) => html`
      <li key=${name}>
        <${Link} class="person" to=${{ status: "assigned", assignee: name }} aria-current=${name === chosen}>
          <${Avatar} name=${name} />
          <div>
            <span><bdi>${name}</bdi>${name === me && " (you)"}</span>
            ${!assignable && html`<span class="note">Not listed as an editor: these may need somebody else</span>`}
          </div>
          <span class="number">${open ? `${count(open)} open` : "None open"}</span>
        <//>
      </li>
    `,
  );
  return html`<ol class="workload">${rows}</ol>`;
}
