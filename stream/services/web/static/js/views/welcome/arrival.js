// Bringing a newcomer to the welcome, once.

import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useLayoutEffect } from "../../preact.js";
import { inTab } from "../../storage.js";

// Kept for this tab alone, since tomorrow the same address may be another, empty desk.
const LEFT = "left-welcome";

/** For the shell: opens the welcome in place of the overview of a desk that has nothing. */
export function useWelcome() {
  const { address, go } = useAddress();
  const { status } = useHeartbeat();
  const isDue = !address.view && status?.posts === 0 && !status.brands.length;
  useLayoutEffect(() => {
    if (isDue && !inTab.get(LEFT)) {
      go({ view: "welcome" }, { replace: true });
    }
  }, [isDue, go]);
}

/** However the welcome is left, it does not open by itself again. */
export function leaveWelcome() {
  inTab.set(LEFT, "yes");
}
