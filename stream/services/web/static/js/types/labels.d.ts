// Labels, and the reasons for a verdict.

import type { Period, Post, Verdict } from "../answers.js";

export type Origin = "sample" | "targeted";

export interface Correction {
  label: string;
  origin: Origin;
  brands: { name: string; label: string }[];
}

/** A label for one brand in a post or, where `brand` is null, for the whole post. */
export interface LabelChange {
  label: string;
  brand: string | null;
  origin: Origin;
  /** That of the text which the person read. */
  text_digest: string;
}

export interface ReviewPost extends Post {
  reason: "random" | "disagreement" | "unsure";
  origin: Origin;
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
    review: { period: Period; posts: ReviewPost[] };
  }
}
