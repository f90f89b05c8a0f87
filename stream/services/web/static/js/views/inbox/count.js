// How many open posts are the user's, for the Inbox's tab.

import { count } from "../../format.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";

export function InboxCount() {
  const { name } = usePerson();
  return name && html`<${Count} name=${name} />`;
}

/** @param {{name: string}} props */
function Count({ name }) {
  const { answer } = useAnswer("inbox", {}, { poll: "change" });
  const open = answer?.assignees.find((each) => each.name === name)?.open;
  if (!open) return null;
  return html`<span class="inbox-count">${count(open)}<span class="unseen"> open</span></span>`;
}
