// The form that covers the page until the user signs in, and the menu from which they sign out.

import { Avatar } from "../components/avatar.js";
import { Dialog, Link } from "../components/controls.js";
import { Field } from "../components/forms.js";
import { words } from "../format.js";
import { useAction } from "../hooks/action.js";
import { useOnChange } from "../hooks/lifecycle.js";
import { usePerson } from "../hooks/person.js";
import { useSession } from "../hooks/session.js";
import { html, useRef } from "../preact.js";

const NAMELESS = {
  token: "You signed in with the page’s token, so what you do is recorded as “Admin”.",
  open: "This page asks nobody to sign in, so what you do is recorded as “Admin”.",
};

export function SignIn() {
  const { state, account, refusal, signIn, signOut } = useSession();
  const { busy, run } = useAction();
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));

  /** @param {SubmitEvent} event */
  async function onSubmit(event) {
    event.preventDefault();
    await run(() => signIn(field.current?.value.trim() ?? ""));
    field.current?.select();
  }

  const form = html`
    <form class="form sign-in-form" onSubmit=${onSubmit}>
      <img src="static/icon.svg" alt="" width="36" height="36" />
      <h2 id="sign-in-title">Sign in to Polarity</h2>
      <p class="remark">
        Open the invitation link that you were sent, or paste it below. If you have lost it, an
        admin can make you a new one.
      </p>
      <${Field} label=${account?.open ? "Invitation link" : "Invitation link, or the page’s token"}>
        <input ref=${field} type="password" autocomplete="current-password" required />
      <//>
      <p class="failure" role="alert">${refusal || account?.problem}</p>
      <button class="primary" aria-busy=${busy}>Sign in</button>
      ${account?.open && html`<button type="button" onClick=${signOut}>Go on without signing in</button>`}
    </form>
  `;
  return html`
    <${Dialog} id="sign-in" class="sheet" aria-labelledby="sign-in-title" open=${state === "locked"}>
      ${state === "locked" && form}
    <//>
  `;
}

export function AccountMenu() {
  const { account, lock, signOut } = useSession();
  const { name, role, may } = usePerson();
  useOnChange(name, (before) => before && lock()); // Another tab signed in as somebody else.
  const menu = useRef(/** @type {HTMLElement | null} */ (null));
  if (!name || !account?.via) return null;

  const { via } = account;
  const nameless = (via === "token" || via === "open") && NAMELESS[via];
  const leaving =
    via === "proxy" && !account.sign_out_url
      ? html`<p class="note">Your company’s single sign-on let you in. Sign out there.</p>`
      : via !== "open" && html`<button onClick=${signOut}>Sign out</button>`;
  const people = html`
    <${Link} class="button" to=${{ view: "people", post: "", item: "" }}>
      ${nameless ? "Add yourself by name" : "Manage people"}
    <//>
  `;
  return html`
    <button class="account" popovertarget="account-menu" aria-label="Account: ${name}" title=${name}>
      <${Avatar} name=${name} />
    </button>
    <div id="account-menu" popover="auto" ref=${menu} onClick=${() => menu.current?.hidePopover()}>
      <div class="person">
        <${Avatar} name=${name} />
        <div><bdi>${name}</bdi><span class="note">${nameless ? "A shared name" : words(role)}</span></div>
      </div>
      ${nameless && html`<p class="note">${nameless}</p>`}
      ${may("admin") && people}
      ${leaving}
    </div>
  `;
}
