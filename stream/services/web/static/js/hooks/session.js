// Signing in with an invitation link or the page's token, and signing out.

import { ApiError, asApiError, get, send, startSession } from "../api.js";
import { createContext, html, useCallback, useLayoutEffect, useRef, useState } from "../preact.js";
import { useLatest, useProvided, useWindowEvent } from "./lifecycle.js";
import { useToast } from "./toast.js";

/** @import { Children } from "../preact.js" */
/** @import { Account } from "../types/team.js" */
/**
 * @typedef {object} Session
 * @property {"starting" | "open" | "locked"} state
 * @property {Account | null} account Null while the server has not answered.
 * @property {string} refusal Why the last attempt to sign in or out did not work.
 * @property {() => void} lock Asks the server again who this is, as after it refused a request.
 * @property {(given: string) => Promise<void>} signIn With a whole link, or the token.
 * @property {() => Promise<void>} signOut
 */

const RECHECK_MS = 2000;
const SECRET_IN_LINK = /#(?:token=(.+)|(invite-[\w-]+))/;

const Context = createContext(/** @type {Session | null} */ (null));

export const useSession = () => useProvided(Context);

/**
 * A secret after `#` never reaches a server's log.
 * @param {string} secret
 */
export const invitationLink = (secret) => `${location.origin}${location.pathname}#${secret}`;

/** @param {{children: Children}} props */
export function SessionProvider({ children }) {
  const toast = useToast();
  const [known, setKnown] = useState(/** @type {{account: Account | null} | null} */ (null));
  const [refusal, setRefusal] = useState("");
  const account = known?.account ?? null;
  // With no answer at all, the page itself says that the server is away.
  const state = !known ? "starting" : account && !account.person ? "locked" : "open";

  const checks = useRef({ asked: 0, answered: 0 });
  const check = useCallback(async () => {
    const turn = ++checks.current.asked;
    const outcome = await get("session").catch(asApiError);
    if (outcome instanceof ApiError) {
      setKnown((last) => last ?? { account: null });
      return false;
    }
    // A late answer from before signing in would lock the page again, and wipe what is on it.
    if (turn > checks.current.answered) {
      checks.current.answered = turn;
      setKnown({ account: outcome });
    }
    return Boolean(outcome.person);
  }, []);

  /** @type {Session["signIn"]} */
  async function signIn(given) {
    const [, token, invitation] = given.match(SECRET_IN_LINK) ?? [];
    const secret = token ? unescaped(token) : (invitation ?? given);
    const outcome = await startSession(secret).catch(asApiError);
    const problem = outcome instanceof ApiError ? explain(outcome, secret, Boolean(token)) : "";
    await report(problem);
  }

  /** @param {string} problem for the sign-in form or, if that is not shown, for a toast */
  async function report(problem) {
    const isIn = await check();
    setRefusal(isIn ? "" : problem);
    if (isIn && problem) toast(problem);
  }

  /** @type {Session["signOut"]} */
  async function signOut() {
    const outcome = await send("DELETE", "session").catch(asApiError);
    if (account?.sign_out_url) location.assign(account.sign_out_url);
    else await report(outcome instanceof ApiError ? outcome.message : "");
  }

  const followLink = useLatest(async () => {
    const link = location.hash;
    if (!SECRET_IN_LINK.test(link)) return false;
    history.replaceState(null, "", location.pathname + location.search);
    await signIn(link);
    return true;
  });
  useLayoutEffect(() => {
    followLink.current().then((followed) => followed || check());
  }, [check]);
  useWindowEvent("hashchange", () => followLink.current());

  // Another tab may sign in, or the server may come to know who this is.
  const waiting = Boolean(known && !account?.person);
  useLayoutEffect(() => {
    if (!waiting) return;
    const timer = setInterval(check, RECHECK_MS);
    return () => clearInterval(timer);
  }, [waiting, check]);

  // The key draws the page anew for each person, so that none finds what the last one saw.
  const session = { state, account, refusal, lock: check, signIn, signOut };
  return html`
    <${Context.Provider} key=${account?.person?.name ?? ""} value=${session}>${children}<//>
  `;
}

/** @type {(error: ApiError, secret: string, inLink: boolean) => string} */
function explain(error, secret, inLink) {
  // A header cannot carry other characters, so the browser did not even send it.
  const wrong = error.status === 401 || /[^ -\xff]/.test(secret);
  if (!wrong) return error.message;
  if (secret.startsWith("invite-")) return "That link no longer works. Ask an admin for a new one.";
  return inLink ? "The token in that link is not right." : "That token is not right.";
}

/** @param {string} text */
const unescaped = (text) =>
  new URLSearchParams(`_=${text.replace(/[+&]/g, encodeURIComponent)}`).get("_") ?? "";
