// Live sources and uploaded files. docs/sources.md says what each part means.

export type OptionValue = string | number | boolean | string[];

export interface SourceField {
  name: string;
  type: "text" | "address" | "secret" | "number" | "tick" | "list";
  label: string;
  hint: string;
  required: boolean;
  default: OptionValue | null;
  advanced: boolean;
  choices: string[] | null;
}

export interface SourceKind {
  kind: string;
  title: string;
  summary: string;
  names_posts: boolean;
  about_hint: string;
  fields: SourceField[];
}

export interface Source {
  name: string;
  kind: string;
  origin: "page" | "settings" | "command";
  state:
    | "connecting"
    | "connected"
    | "quiet"
    | "retrying"
    | "waiting"
    | "failed"
    | "stopped"
    | "paused"
    | "unknown";
  problem: string | null;
  details: string | null;
  last_post_at: string | null;
  /** These four only for a source that was added on the page. */
  by?: string;
  at?: string;
  options?: Record<string, OptionValue>;
  saved_secrets?: string[];
}

export interface Sources {
  sources: Source[];
  kinds: SourceKind[];
  brands: string[];
  /** By source, the brand that all of its posts count for. */
  about: Record<string, string>;
  refusal: string | null;
}

export type ColumnRole = "text" | "id" | "time" | "author" | "url" | "label";

export interface Choices {
  /** null: no column has that use. */
  columns: Partial<Record<ColumnRole, string | null>>;
  sheet: string | null;
  no_header: boolean;
  as_lines: boolean;
  encoding: string | null;
  date_order: string | null;
  time_zone: string | null;
  keep_short_ids: boolean;
  use_labels: boolean;
  label_meanings: Record<string, string>;
}

export interface Findings {
  /** Each column's name, with the value that chooses it. */
  columns: Record<string, string>;
  roles: Record<string, string[]>;
  network: string | null;
  sheets: string[];
  sheet: string | null;
  date_order: string | null;
  has_short_ids: boolean;
  repeats: number;
  labels: Record<string, string>;
}

export interface ShownPost {
  text: string;
  created_at: string | null;
  author: string | null;
  url: string | null;
  label: string | null;
}

export interface Account {
  findings: Findings;
  first: ShownPost[];
  posts: number;
  deletes: number;
  undated: number;
  earliest: string | null;
  latest: string | null;
  labels: Record<string, number>;
  notes: string[];
  skipped: Record<string, number>;
  first_skipped: { line: number; kind: string; problem: string }[];
}

export interface UploadedFile {
  id: string;
  name: string;
  state: "checking" | "ready" | "refused" | "importing" | "sent" | "cancelled" | "failed";
  error: string | null;
  choices: Choices;
  account: Account | null;
  share_checked: number;
  read: number;
  sent: number;
  visible: number;
}

export interface Uploads {
  uploads: UploadedFile[];
  max_bytes: number;
  only_brands: boolean;
  refusal: string | null;
}

declare module "../answers.js" {
  interface Answers {
    sources: Sources;
    uploads: Uploads;
  }
}
