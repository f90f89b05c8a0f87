// The model and its retraining.

export interface Trainer {
  at: string;
  running: boolean;
  state: "collecting" | "scheduled" | "fitting" | "waiting" | "failed";
  detail: string;
  warning: string;
  labels: number;
  new_labels: number;
  labels_needed: number;
  live_labels: number;
  live_accuracy: number | null;
  member_accuracy: Record<string, number>;
}

export interface SelectionStep {
  contributions: Record<string, number>;
  average: number;
  accuracy: number;
  log_loss: number;
  removed: string | null;
}

export interface Member {
  name: string;
  weight: number;
  f1: number | null;
}

export interface ModelDescription {
  version: string;
  base: string | null;
  classes: string[];
  members: Member[];
  counts: Record<string, number>;
  scores: { macro_f1?: number };
  selection: { criterion: string; chosen: number; steps: SelectionStep[] } | null;
}

export interface ModelVersion {
  version: string;
  published_at: string;
  published_by: string;
  /** Written by whichever release published the model, so any field may be absent. */
  description: Partial<ModelDescription>;
}

export interface Decision {
  at: string;
  promoted: boolean;
  held_back: boolean;
  reason: string;
  champion: string;
  challenger: string | null;
  figures: {
    [name in
      | `${"champion" | "challenger"}_${"log_loss" | "macro_f1"}`
      | "p_champion"
      | "trained_on"
      | "judged_on"]?: number | null;
  };
}

export interface Models {
  serving: ModelDescription;
  is_starter: boolean;
  held: boolean;
  versions: ModelVersion[];
  decisions: Decision[];
  trainer: Trainer | null;
}

declare module "../answers.js" {
  interface Answers {
    model: Models;
    trainer: { trainer: Trainer | null };
  }
}
