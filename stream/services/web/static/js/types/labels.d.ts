// Labels, and the reasons for a verdict.

import type { Period, Post, Verdict } from "../answers.js";

export type Origin = "sample" | "targeted";

/** The posts that a random pick was drawn from. Times are seconds since the epoch. */
export interface Draw {
  start: number;
  end: number;
  brand: string | null;
}

export interface Correction {
  label: string;
  origin: Origin;
  brands: { name: string; label: string }[];
  by: string | null;
  /** The person labelled only `brands`, and `label` is the model's guess. */
  guessed: boolean;
  draw: Draw | null;
}

/** A label for one brand in a post or, where `brand` is null, for the whole post. */
export interface LabelChange {
  label: string;
  brand: string | null;
  origin: Origin;
  draw: Draw | null;
}

export interface ReviewPost extends Post {
  reason: "random" | "disagreement" | "unsure";
  origin: Origin;
  draw: Draw | null;
}

export interface WordEffect {
  word: string;
  effect: number;
}

export interface Vote extends Verdict {
  name: string;
  weight: number;
  /** For an encoder, the words that moved its own vote. */
  words?: WordEffect[];
}

export interface Reasons extends Verdict {
  members: Vote[];
  words: WordEffect[];
  /** For a neutral text, why it is neutral. */
  reason?: string | null;
  neutral_words?: WordEffect[];
}

export type BrandReasons = Reasons & { name: string; text: string };
export type Explanation = Reasons & { model: string; brands: BrandReasons[] };

declare module "../answers.js" {
  interface Answers {
    post: { post: Post; explanation: Explanation | null };
    review: { period: Period; posts: ReviewPost[]; others_have_some: boolean };
  }
}
