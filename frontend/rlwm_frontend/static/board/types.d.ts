// What the server's feeds send: see rlwm_lab/web/feeds.

export interface Alert {
  kind: string;
  title: string;
  tone: "bad" | "warn" | "info";
  rank: number;
  active: boolean;
  needs_person: boolean;
  times: number;
  raised_at: string;
  detail: string;
  acknowledged_by: string | null;
  advice?: string;
  /** Each open safety answer with its question, for those who may read them. */
  answers?: string[];
}

/** What a row's button does. Without a path, it opens the drawer. */
export interface Action {
  label: string;
  path?: string;
  fields?: Record<string, string>;
}

export interface Outcome {
  final_accuracy: number | null;
  meets_criterion: boolean | null;
  careless_at_trial: number | null;
  model: string | null;
  parameters: Record<string, [number, number | null, number | null]>;
  is_doubtful: boolean;
}

export interface Row {
  id: number;
  participant: string;
  name: string;
  stated_name: string;
  stated_contact: string;
  study: string;
  study_id: number;
  asks_identity: boolean;
  stated: boolean;
  confirmed: boolean;
  /** A key of rlwm_lab.domain.shown_states, and its badge there. */
  status: string;
  badge: { label: string; tone: string };
  state: "waiting" | "ready" | "working" | "break" | "stopping" | "ended";
  ended_at: string | null;
  /** What staff have asked for, and whether the browser is really holding. */
  paused: boolean;
  is_holding: boolean;
  /** Ids of entries: the last order or message, the last delivered, and the last shown. */
  ordered: number;
  delivered: number;
  shown: number;
  steps: string[];
  step: number;
  place: string;
  done: number;
  total: number;
  minutes_left: number;
  accuracy: number | null;
  rts_ms: number[];
  fastest_ms: number;
  slowest_ms: number | null;
  n_rt_outliers: number;
  n_missed: number;
  focused: boolean;
  fullscreen: boolean;
  online: boolean | null;
  transport: "socket" | "http" | null;
  round_trip_ms: number | null;
  drops: number;
  alerts: Alert[];
  job: { id: number; failed: boolean; error: string | null } | null;
  outcome: Outcome | null;
}

export interface Entry {
  id: number;
  time: string;
  kind: string;
  title: string;
  group: "event" | "alert" | "control" | "chat" | "note";
  detail: string;
  text: string;
  author: string | null;
}

export interface Trial {
  block: number;
  set_size: number;
  stimulus: number;
  correct: boolean | null;
  rt_ms: number | null;
}

export interface Message {
  time_ms?: number;
  rows?: (Partial<Row> & { id: number })[];
  gone?: number[];
  entries?: Entry[];
  trials?: Trial[];
  screen?: any;
}
