// Which brand is doing worst and since when, with each brand's figures in place of its name.

/** @import { BrandFigures, Overview, StoryOf } from "../../types/figures.js" */
/** @typedef {StoryOf<BrandFigures>} Story */

export const FEWEST_TO_RANK = 10;

/** @type {(overview: Overview) => Story} */
export function storyOf({ story, brands }) {
  const byName = new Map(brands.map((each) => [each.name, each]));
  const named = (/** @type {string[]} */ names) => names.flatMap((name) => byName.get(name) ?? []);
  const subject = byName.get(story.subject ?? "");
  return { ...story, ranked: named(story.ranked), worst: named(story.worst), subject };
}
