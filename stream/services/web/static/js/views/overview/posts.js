// The posts that match the filters.

import { Link } from "../../components/controls.js";
import { Empty } from "../../components/placeholders.js";
import { PostList } from "../../components/post-list.js";
import { range } from "../../format.js";
import { useAddress, WHOLE_PERIOD } from "../../hooks/address.js";
import { useKeys } from "../../hooks/keys.js";
import { html } from "../../preact.js";
import { Toolbar } from "./toolbar.js";

/** @import { Query } from "../../api.js" */
/** @import { ListRef } from "../types.js" */

/** @param {{filters: Query, list: ListRef}} props */
export const PostsCard = ({ filters, list }) => html`
  <${PostList} filters=${filters} list=${list} tools=${html`<${ChosenTime} />`} empty=${html`<${NoMatch} />`}>
    <${Toolbar} filters=${filters} />
  <//>
`;

/** The time chosen in the chart, which can become the whole period or be cleared. */
function ChosenTime() {
  const { address, go } = useAddress();
  const { from, to } = address;
  const zoomIn = () => from && go({ period: `${from}/${to}`, ...WHOLE_PERIOD });
  const clear = () => go(WHOLE_PERIOD);
  useKeys({ z: zoomIn, Escape: clear });
  if (!from) return null;
  return html`
    <button class="chip" onClick=${zoomIn}>Zoom in</button>
    <button class="chip" onClick=${clear} title="Show the whole period (Esc)">
      ${range(from, to)} ×
    </button>
  `;
}

function NoMatch() {
  const { q, label, from, to } = useAddress().address;
  if (!(q || label || from || to)) {
    return html`<${Empty} title="No posts">Posts in this period will be listed here.<//>`;
  }
  const unfiltered = { q: "", label: "", ...WHOLE_PERIOD };
  return html`<${Empty} title="No posts match"><${Link} to=${unfiltered}>Clear the filters<//><//>`;
}
