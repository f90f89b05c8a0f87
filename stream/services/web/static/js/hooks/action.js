// A change that the user asked for, while it is under way and if it fails.

import { ApiError, asApiError } from "../api.js";
import { useRef, useState } from "../preact.js";

export function useAction() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState(/** @type {ApiError | null} */ (null));
  const underWay = useRef(false);

  /**
   * Resolves to whether it worked. A second call during the first, as by a double click, is dropped.
   * @param {() => Promise<unknown>} change
   */
  async function run(change) {
    if (underWay.current) return false;
    underWay.current = true;
    setBusy(true);
    setError(null);
    try {
      const outcome = await change().catch(asApiError);
      if (outcome instanceof ApiError) setError(outcome);
      return !(outcome instanceof ApiError);
    } finally {
      underWay.current = false;
      setBusy(false);
    }
  }

  return { busy, error, run, clear: () => setError(null) };
}
