// The page's icons: strokes on a grid of 16 by 16.

import { html } from "../preact.js";

const PATHS = {
  overview: "M2 2v12h12M4.5 10l3-3.5 2 2L13.5 4",
  themes: "M2.5 2.5h5.2l6 6-5.2 5.2-6-6zM5.4 5.4h.01",
  inbox: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  review: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zM5.5 8.2l1.8 1.8 3.3-3.7",
  settings:
    "M2 4.5h6M11 4.5h3M2 11.5h3M8 11.5h6M9.5 6a1.5 1.5 0 1 0 0-3 1.5 1.5 0 0 0 0 3zM6.5 13a1.5 1.5 0 1 0 0-3 1.5 1.5 0 0 0 0 3z",
  bell: "M3 11.5c.9-.9 1.2-2 1.2-4.7a3.8 3.8 0 0 1 7.6 0c0 2.7.3 3.8 1.2 4.7zM6.7 13.6a1.6 1.6 0 0 0 2.6 0",
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10zM10.7 10.7L14 14",
  filter: "M2 4h12M4.5 8h7M6.5 12h3",
  calendar: "M2.5 3.5h11v10h-11zM2.5 6.5h11M5.5 2v3M10.5 2v3",
  download: "M8 2v8M4.8 7l3.2 3.2L11.2 7M2.5 13.5h11",
  link: "M6.5 9.5l3-3M7.2 4.3l1-1a3.18 3.18 0 0 1 4.5 4.5l-1 1M8.8 11.7l-1 1a3.18 3.18 0 0 1-4.5-4.5l1-1",
  check: "M3 8.5l3.2 3.2L13 4.7",
  report: "M3.5 2h6l3 3v9h-9zM6 11.5V9.5M8 11.5v-4M10 11.5v-3",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  person:
    "M8 8a2.8 2.8 0 1 0 0-5.6A2.8 2.8 0 0 0 8 8zM2.8 14c.4-2.5 2.4-3.8 5.2-3.8s4.8 1.3 5.2 3.8",
  ban: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zM3.8 3.8l8.4 8.4",
  note: "M2.5 3h11v8H8l-3 2.5V11H2.5zM5.3 6h5.4M5.3 8.3h3",
  mute: "M2 6h2.5L8 3v10l-3.5-3H2zM11 6.2l3.4 3.6M14.4 6.2L11 9.8",
  plus: "M8 3.5v9M3.5 8h9",
  close: "M4 4l8 8M12 4l-8 8",
  copies: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {{name: IconName}} props */
export const Icon = ({ name }) =>
  html`<svg class="glyph" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
