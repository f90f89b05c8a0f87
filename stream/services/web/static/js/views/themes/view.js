// The themes view: what people talk about. The address says whether it shows all themes or one.

import { Link } from "../../components/controls.js";
import { FilterBar } from "../../components/filter-bar.js";
import { Problem } from "../../components/forms.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { useAction } from "../../hooks/action.js";
import { filtersOf, useAddress } from "../../hooks/address.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { usePerson } from "../../hooks/person.js";
import { html, useLayoutEffect, useRef } from "../../preact.js";
import { ThemeDetail } from "./detail.js";
import { ThemeEditor } from "./editor.js";
import { ThemeSummary, takesEveryLabel } from "./summary.js";
import { ALL_THEMES, keyOf, removeTheme, useThemes } from "./table.js";
import { ThemeTeacher } from "./teach.js";

/** @import { ThemeTable } from "../../types/themes.js" */
/** @import { ViewProps } from "../types.js" */

/** @param {ViewProps} props */
export function ThemesView({ list }) {
  const { address } = useAddress();
  const { item, suggestion, show } = address;
  const isOpen = Boolean(item || suggestion);
  const filters = {
    ...filtersOf(address),
    ...(takesEveryLabel(show) && { label: "" }),
    ...(item && { theme: "" }),
  };
  const request = useThemes({
    ...filters,
    brands: isOpen || show === "brands" ? "1" : "",
    suggested: item || show === "edit" || show === "change" ? "0" : "",
  });
  const fault = request.error?.fault;
  // A slip in the search must not throw away a form that is half filled in.
  const lastTable = useRef(request.answer);
  if (!fault) lastTable.current = request.answer;
  const table = lastTable.current;
  const editable = usePerson().may("editor") && !table?.refusal;
  const theme = table?.themes.find((it) =>
    it.suggested ? it.id === suggestion : it.name === item,
  );
  const wanted = useRef("");
  if (theme) wanted.current = keyOf(theme);
  const page = useFocusOnArrival(JSON.stringify([item, suggestion, isOpen && show]));

  function content() {
    if (!table || (isOpen && !theme && request.busy)) {
      return html`<div class="card"><${Pending} request=${request} lines=${10} /></div>`;
    }
    if (isOpen && !theme) return html`<${Gone} wasSuggested=${Boolean(suggestion)} />`;
    const shared = { table, theme, filters, editable };
    if (editable && !suggestion && show === "edit") {
      return html`<${ThemeEditor} key=${item} ...${shared} limits=${table.limits} reload=${request.reload} />`;
    }
    if (editable && item && show === "teach") {
      return html`<${ThemeTeacher} key=${JSON.stringify([item, filters])} ...${shared} />`;
    }
    if (theme) return html`<${ThemeDetail} key=${keyOf(theme)} ...${shared} list=${list} />`;
    return html`<${ThemeSummary} ...${shared} request=${request} wanted=${wanted} />`;
  }
  return html`
    <${FilterBar} period=${table?.period} fault=${fault} />
    <div class="stack" ref=${page} hidden=${Boolean(fault)}>
      ${table && html`<${Cautions} table=${table} editable=${editable} reload=${request.reload} />`}
      ${content()}
    </div>
  `;
}

/**
 * The link that led to a theme is gone once that is shown, so its heading takes the focus.
 * @param {string} place
 */
function useFocusOnArrival(place) {
  const page = useRef(/** @type {HTMLElement | null} */ (null));
  const isDue = useRef(true);
  useOnChange(place, () => {
    isDue.current = true;
  });
  useLayoutEffect(() => {
    const heading = page.current?.querySelector(".theme-head h2");
    if (!isDue.current || !(heading instanceof HTMLElement)) return;
    isDue.current = false;
    scrollTo({ top: 0, behavior: "instant" });
    if (document.activeElement === document.body) heading.focus({ preventScroll: true });
  });
  return page;
}

/** @param {{wasSuggested: boolean}} props */
const Gone = ({ wasSuggested }) => html`
  <div class="card">
    <${Empty} title=${wasSuggested ? "This is not suggested for these posts" : "There is no such theme"}>
      ${wasSuggested ? "Suggestions follow the posts that you choose. Keep one to follow it under any filter." : "It may have been renamed or removed."}
      <span class="remedies"><${Link} to=${ALL_THEMES}>See all themes<//></span>
    <//>
  </div>
`;

/** @param {{table: ThemeTable, editable: boolean, reload: () => Promise<void>}} props */
function Cautions({ table: { refusal, skipped, loaded }, editable, reload }) {
  const { busy, error, run } = useAction();
  const mayEdit = usePerson().may("editor");
  const ignored = skipped.map(
    ({ name, problem }) => html`
      <div key=${name} class="brand-caution waiting">
        <p><b>The theme <bdi>${name}</bdi> is being ignored.</b> ${problem}</p>
        ${editable && html`<button aria-busy=${busy} onClick=${() => run(() => removeTheme(name).then(reload))}>Discard it</button>`}
      </div>
    `,
  );
  const refused = html`
    <div class="brand-caution waiting">
      <p>Themes cannot be kept or changed here until whoever runs this desk allows it.</p>
      <details><summary>Details to pass on</summary>${refusal}</details>
    </div>
  `;
  return html`
    ${refusal ? mayEdit && refused : !loaded && html`<p class="note">Your themes are still loading.</p>`}
    ${ignored}<${Problem} error=${error} />
  `;
}
