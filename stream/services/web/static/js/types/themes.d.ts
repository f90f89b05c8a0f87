// The answers about themes. docs/themes.md says what each figure means.

import type { Period, Post } from "../answers.js";

export interface Size {
  posts: number;
  /** Of the posts under the filter or, in a brand's cell, of that brand's. */
  share: number | null;
  negative: number;
  neutral: number;
  positive: number;
  net_sentiment: number | null;
  net_interval: [number, number] | null;
}

export interface BrandSize extends Size {
  name: string;
  /** Whether its share differs from the other brands' by more than chance. */
  stands_out: "more" | "less" | null;
}

/** What defines a theme. */
export interface Rule {
  name: string;
  description: string | null;
  query: string | null;
  needs: "either" | "both";
  /** Whether it was a suggestion, which then stands in for a description. */
  kept: boolean;
  marked_in: number;
  marked_out: number;
  by: string;
  at: string;
  digest: string;
}

interface Row extends Size {
  name: string;
  previous: Size;
  /** Of its share, against the period before. Null where the two cannot be compared. */
  trend: "new" | "rising" | "falling" | "steady" | null;
  volumes: number[];
  series: (number | null)[];
  /** The most typical first. */
  examples: Post[];
  brands: BrandSize[];
}

export type DefinedTheme = Row & Rule & { suggested: false };
export type SuggestedTheme = Row & {
  suggested: true;
  id: string;
  words: string[];
  estimated: boolean;
};
export type Theme = DefinedTheme | SuggestedTheme;

export interface ThemeTable {
  period: Period;
  series: { step: number; from: string[]; posts: number[] };
  posts: number;
  without_theme: number;
  brands: { name: string; posts: number }[];
  applying: { done: number; total: number; up_to_date_since: string | null } | null;
  skipped: { name: string; problem: string }[];
  loaded: boolean;
  refusal: string | null;
  limits: Record<"themes" | "name" | "description" | "query" | "marks", number>;
  /** The defined ones and then the suggested ones, each by size. */
  themes: Theme[];
}

export interface ThemePreview {
  posts: number;
  matches: number;
  estimated: boolean;
  examples: Post[];
  borderline: Post[];
}

export interface Mark {
  id: string;
  inside: boolean;
  by: string;
  at: string;
  /** Null once it has expired. */
  post: Post | null;
}

/** A theme's part in a change of net sentiment: `from_share` plus `from_mood`. */
export interface Part {
  kind: "theme" | "suggested" | "none" | "expired" | "labels";
  name: string;
  id: string | null;
  change: number;
  from_share: number;
  from_mood: number;
  share_before: number | null;
  share_after: number | null;
  net_before: number | null;
  net_after: number | null;
}

export interface Explanation {
  period: Period;
  against: { from: string; to: string };
  before: number | null;
  after: number | null;
  change: number | null;
  within_chance: boolean | null;
  problem: string | null;
  /** The largest first. They add up to `change`. */
  parts: Part[];
}

declare module "../answers.js" {
  interface Status {
    themes: string[];
  }

  interface Post {
    themes: string[];
  }

  interface Answers {
    themes: ThemeTable;
    "theme-changes": Explanation;
    "theme-marks": { marks: Mark[] };
    "theme-marks/wanted": { posts: (Post & { inside: boolean })[] };
    [route: `suggested-themes/${string}/posts`]: PostPage;
  }
}
