// Mailed reports, and the team's time zone.

import type { SavedAddress } from "./alerts.js";

export interface Schedule {
  every: "day" | "week";
  /** Monday is 0. */
  weekday: number;
  hour: number;
  brand: string | null;
  paused: boolean;
}

/** An address, and how its latest report fared. */
export interface Recipient extends SavedAddress {
  state: "new" | "waiting" | "sending" | "sent" | "unsure" | "retrying" | "failed";
  at: string | null;
  problem: string | null;
  retry_at: string | null;
}

export interface MailedReport extends Schedule {
  name: string;
  addresses: Recipient[];
  next: string | null;
}

export interface Reports {
  reports: MailedReport[];
  skipped: { name: string; problem: string }[];
  refusal: string | null;
  /** Why nothing is being sent. */
  problem: string | null;
}

declare module "../answers.js" {
  interface Answers {
    reports: Reports;
    "time-zone": { name: string | null };
  }
}
