// The welcome's last steps: bringing posts in, and watching the first ones arrive.

import { Link } from "../../components/controls.js";
import { Loading } from "../../components/placeholders.js";
import { Byline, PostText, Verdicts } from "../../components/post.js";
import { plural } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";
import { MissedTags } from "../brands/missed.js";
import { AddSource } from "../sources/add.js";
import { SourceList } from "../sources/list.js";
import { Upload } from "../sources/upload.js";

/** @import { StepProps } from "./view.js" */

/** @param {StepProps} props */
export function Supply({ onNext }) {
  const source = usePerson().may("admin")
    ? html`<${AddSource} onAdded=${onNext} />`
    : html`<p class="note">Only an admin can connect a source. Ask whoever invited you.</p>`;
  return html`
    <p>Choose one to begin with. You can add more later, under Settings.</p>
    <div class="welcome-networks">
      <h3>Listen to a network, from now on</h3>
      ${source}
      <h3>Or upload posts that you already have</h3>
    </div>
    <${Upload} onDone=${onNext} />
  `;
}

export function Arrivals() {
  const { go } = useAddress();
  const { posts = 0 } = useHeartbeat().status ?? {};
  const { answer } = useAnswer("posts", { period: "all", limit: "3" }, { poll: "change" });
  const rows = (answer?.posts ?? []).map(
    (post) => html`
      <li key=${post.id}>
        <${Byline} post=${post} /><${PostText} post=${post} /><${Verdicts} post=${post} />
      </li>
    `,
  );
  const news = posts
    ? `${plural(posts, "post")} so far. Any more will join the charts as they come.`
    : "Waiting for the first post. A file’s posts take seconds. From a network, one comes when somebody mentions a brand.";
  return html`
    <p role="status">${news}</p>
    <${MissedTags} />
    <${SourceList} />
    ${rows.length ? html`<ol class="examples">${rows}</ol>` : html`<${Loading} />`}
    <div class="form-buttons">
      <${Link} class="button" to=${{ item: "source" }}>Bring in more<//>
      <button class=${posts ? "primary" : undefined} onClick=${() => go({ view: "", item: "" })}>
        Open the overview
      </button>
    </div>
  `;
}
