// The answers of the JSON API, as stream/services/web/views writes them. Times are ISO 8601.

import type { History } from "./types/history.js";
import type { Correction } from "./types/labels.js";

export type Role = "viewer" | "editor" | "admin";

export interface Status {
  person: { name: string; role: Role };
  revision: number;
  posts: number;
  brands: string[];
  own_brands: string[];
  lag: number;
  ready: boolean;
  problem: string | null;
  warning: string | null;
  losses: Loss[];
  history: History;
  languages: {
    /** Codes, with "-Latn" where only text in Latin letters was measured. */
    measured: string[];
    skipped: {
      posts: number;
      days: number;
      sources: Record<string, number>;
      last_at: string | null;
    };
  };
}

/** How many records of a topic were lost for one reason, and when that last happened. */
export interface Loss {
  reason: string;
  topic: "scored" | "labeled" | "deleted" | "actions";
  count: number;
  at: string;
}

export interface Period {
  name: string;
  from: string;
  to: string;
  /** Seconds in one bar. */
  step: number;
}

export interface Term {
  term: string;
  share: number;
  usual_share: number | null;
  /** A query that finds the posts that use it. */
  search: string;
}

export type Effort = "fast" | "full";

export interface Verdict {
  label: string;
  probabilities: Record<string, number>;
}

export interface Author {
  author: string;
  posts: number;
  negative: number;
  neutral: number;
  positive: number;
  reach: number;
}

export interface Post extends Verdict {
  id: string;
  text: string;
  text_digest: string;
  time: string;
  author: string | null;
  source: string | null;
  /** The code of its `lang`. */
  language: string | null;
  url: string | null;
  mode: "live" | "replay";
  followers: number | null;
  likes: number | null;
  reposts: number | null;
  replies: number | null;
  reach: number;
  /** How many matches its row stands for, in a folded list. */
  copies: number;
  confidence: number;
  model: string;
  effort?: Effort;
  brands: { name: string; label: string; confidence: number }[];
  correction: Correction | null;
  classes: string[];
  /** Where the text has what was searched for, in code points. */
  highlights?: [number, number][];
}

/** What is wrong with a query. `position` counts code points. */
export interface QueryFault {
  problem: string;
  query: string;
  position: number;
}

export interface PostPage {
  period: Period;
  total: number;
  total_is_exact: boolean;
  posts: Post[];
  next: string | null;
}

/** What `GET /api/ROUTE` answers. The files in `types` add their own routes. */
export interface Answers {
  status: Status;
  posts: PostPage;
  terms: { terms: Term[]; compared_with: "earlier" | "others" | null };
  authors: { authors: Author[] };
  facets: { sources: string[]; languages: string[] };
}
