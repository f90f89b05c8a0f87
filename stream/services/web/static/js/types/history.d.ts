// `history` in the answer of /api/status.

export interface HistoryChange {
  kind:
    | "brand_added"
    | "brand_changed"
    | "brand_removed"
    | "model"
    | "rollback"
    | "themes"
    | "check";
  brand: string | null;
}

export interface History {
  /** `updating` applies the changes. `refining` gives quickly rated posts their full reading. */
  state: "idle" | "updating" | "refining";
  changes: HistoryChange[];
  done: number;
  total: number;
  /** Posts from this time on have had the changes. */
  up_to_date_since: string | null;
  problem: string | null;
}
