// The answers of views/alerts.py and views/incidents.py.

export type AlertKind = "negative" | "volume" | "theme" | "query" | "reach" | "quiet";

/** All that the page is told of a saved address. Only admins get `reference` and `server`. */
export interface SavedAddress {
  reference?: string;
  kind: string;
  label: string;
  server?: string | null;
}

export interface AlertRule {
  on: AlertKind[];
  brand: string | null;
  query: string | null;
  reach: number;
  source: string | null;
  quiet_minutes: number | null;
  sensitivity: "low" | "normal" | "high";
  paused: boolean;
}

export interface Alert extends AlertRule {
  name: string;
  addresses: SavedAddress[];
  /** Why it cannot fire in full for now. */
  note: string | null;
  by: string;
  at: string;
}

export interface AlertList {
  alerts: Alert[];
  skipped: { name: string; problem: string }[];
  refusal: string | null;
  public_url: string | null;
}

export interface Delivery {
  to: string;
  stage: "alert" | "clear";
  state: "waiting" | "sent" | "retrying" | "failed" | "dropped";
  attempts: number;
  at: string | null;
  next_at: string | null;
  problem: string | null;
  may_retry: boolean;
}

export interface Incident {
  id: string;
  alert: string;
  brand: string | null;
  kind: AlertKind;
  headline: string;
  accounts: string[];
  outcome: string | null;
  start: string;
  fired: string;
  end: string | null;
  late: boolean;
  withdrawn: boolean;
  themes: { name: string; posts: number }[];
  /** The part of the page's address that shows its posts. */
  filter: Record<string, string>;
  failing: boolean;
  deliveries: Delivery[];
}

export interface IncidentList {
  incidents: Incident[];
  total: number;
  /** Why no alert is being sent. */
  problem: string | null;
}

export interface AlertPreview {
  from: string;
  to: string;
  total: number;
  note: string | null;
  incidents: Incident[];
}

export interface TestResult {
  to: string;
  problem: string | null;
}

declare module "../answers.js" {
  interface Answers {
    alerts: AlertList;
    "alert-addresses": { addresses: SavedAddress[] };
    incidents: IncidentList;
    incident: Incident & {
      typical: { id: string; text: string; author: string | null; time: string }[];
    };
  }
}
