// The figures of a period.

import type { Period } from "../answers.js";

/** Ratios are fractions, and null without posts. */
export interface Figures {
  posts: number;
  negative: number;
  neutral: number;
  positive: number;
  net_sentiment: number | null;
  negative_share: number | null;
  share_of_voice: number | null;
}

export interface Comparison {
  current: Figures;
  previous: Figures;
}

export type Bar = Figures & { from: string };
export type BrandFigures = Comparison & { name: string };

export interface Overview extends Comparison {
  period: Period;
  stored: { from: string; to: string } | null;
  bars: Bar[];
  brands: BrandFigures[];
}

declare module "../answers.js" {
  interface Answers {
    overview: Overview;
  }
}
