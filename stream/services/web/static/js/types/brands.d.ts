// The brands in force, and the preview of a rule. /api/openapi.json describes each field.

export interface Rule {
  match: string[];
  query: string | null;
  exclude: string[];
}

export interface Brand extends Rule {
  name: string;
  own: boolean;
  origin: "settings" | "page";
  by: string | null;
  at: string | null;
  digest: string;
  /** The settings file's rule, which returns when this one is removed. */
  replaces: (Rule & { name: string }) | null;
}

export interface BrandList {
  brands: Brand[];
  /** Saved rules that cannot be used. */
  skipped: { name: string; problem: string }[];
  loaded: boolean;
  /** Why nothing can be saved. */
  refusal: string | null;
  limits: { brands: number; name: number; terms: number; query: number };
}

export interface RuleFault {
  field: "name" | "match" | "query" | "exclude";
  problem: string;
  term?: string | null;
  query?: string;
  /** In code points. */
  position?: number;
}

export interface Example {
  id: string;
  author: string | null;
  source: string | null;
  time: string;
  text: string;
  highlights: [number, number][];
}

export interface Found {
  count: number;
  examples: Example[];
}

export interface Preview {
  fault: null;
  posts: number;
  examined: number;
  exact: boolean;
  matches: Found;
  gained: Found | null;
  lost: Found | null;
  suggestions: string[];
  query_like: string[];
}

export interface MissedTag {
  brand: string;
  tag: string;
  posts: number;
}

declare module "../answers.js" {
  interface Answers {
    brands: BrandList;
    "missed-tags": { missed: MissedTag[]; exact: boolean };
  }
}
