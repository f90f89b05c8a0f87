// Why a brand is doing badly. Each section is one kind of evidence from the same negative posts.

import { Link } from "../../components/controls.js";
import { Pending } from "../../components/placeholders.js";
import { PostText, Reach } from "../../components/post.js";
import { moment, plural, range } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";
import { Terms } from "./terms.js";
import { WhyThemes } from "./themes.js";

/** @import { Query } from "../../api.js" */
/** @import { Post } from "../../answers.js" */
/** @import { Address } from "../../hooks/address.js" */
/** @import { useThemes } from "../themes/table.js" */
/** @import { useTerms } from "./terms.js" */

const THEMES_BESIDE_THREE_POSTS = 5;

/**
 * @param {object} props
 * @param {Query} props.filters those of the negative posts
 * @param {ReturnType<typeof useThemes>} props.themes
 * @param {ReturnType<typeof useTerms>} props.terms
 * @param {(changes: Partial<Address>) => void} props.onList shows posts in the list
 */
export function WhyCard({ filters, themes, terms, onList }) {
  const { brand = "", from = "", to = "" } = filters;
  const { address } = useAddress();
  const query = { ...filters, order: "reach", fold: "1", limit: "3" };
  const request = useAnswer("posts", query, { poll: "change", paused: () => !!address.post });
  const list = (/** @type {Partial<Address>} */ more) =>
    onList({ brand, from, to, label: "negative", ...more });

  const page = request.answer;
  const isCrowded = !themes.answer || themes.answer.themes.length > THEMES_BESIDE_THREE_POSTS;
  const evidence = page?.total
    ? html`
        <${WhyThemes} request=${themes} filters=${filters} />
        <div class="why-words"><h3>Words</h3><${Terms} request=${terms} most=${3} onChoose=${list} /></div>
        <h3>${page.posts[0]?.reach ? "What carried furthest" : "The latest"}</h3>
        <ol class="carried" aria-busy=${request.busy || undefined}>
          ${page.posts.slice(0, isCrowded ? 2 : 3).map((post) => html`<${Carried} key=${post.id} post=${post} />`)}
        </ol>
        <button class="more" onClick=${() => list({ order: "reach" })}>
          Read ${page.total_is_exact ? plural(page.total, "negative post") : "the negative posts"}
        </button>
      `
    : html`<p class="nothing">No negative posts are stored for this time.</p>`;
  return html`
    <section class="card why-card">
      <div class="card-head">
        <h2>Why: negative posts${brand && html` about <bdi>${brand}</bdi>`}</h2>
        ${from && html`<span class="note">${range(from, to)}</span>`}
      </div>
      ${page ? evidence : html`<${Pending} request=${request} lines=${8} />`}
    </section>
  `;
}

/** @param {{post: Post}} props */
const Carried = ({ post }) => html`
  <li>
    <${Link} class="open" to=${{ post: post.id }}><${PostText} post=${post} /><//>
    <div class="byline">
      ${post.author && html`<bdi>${post.author}</bdi>`}
      ${post.reach ? html`<${Reach} post=${post} />` : moment(post.time)}
      ${post.copies > 1 && html`<span>posted ${post.copies} times</span>`}
    </div>
  </li>
`;
