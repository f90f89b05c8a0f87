// Signing in, where the page has a token.

import { request } from "./api.js";
import { byId } from "./dom.js";

const offer = (token) => request("POST", "session", { token });

/** A token after `#` never reaches a server's log, and is taken out of the address at once. */
export async function signInFromLink() {
  const [, token] = location.hash.match(/^#token=(.+)/) ?? [];
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    await offer(decodeURIComponent(token));
  } catch {
    byId("sign-in-error").textContent = "The token in that link is not right.";
  }
}

/** Resolves once the user has given the right token. */
export function askForToken() {
  const dialog = byId("sign-in");
  dialog.onclose = () => dialog.showModal();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.querySelector("form").onsubmit = async (event) => {
      event.preventDefault();
      try {
        await offer(byId("token").value.trim());
      } catch (error) {
        byId("sign-in-error").textContent =
          error.status === 401 ? "That token is not right." : error.message;
        byId("token").select();
        return;
      }
      byId("token").value = "";
      dialog.onclose = null;
      dialog.close();
      resolve();
    };
  });
}
