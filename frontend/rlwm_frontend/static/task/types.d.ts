// What the server sends, as in rlwm.plan and rlwm_lab.domain.protocol.

export type Range = [number, number];

export type Device = "keys" | "touch";
export type Responses = Device | "either";

export interface Design {
  keys: string[];
  // A plan that a browser stored before there were tablets has neither of these.
  responses?: Responses;
  for_children?: boolean;
  preview_ms: number;
  fixation_ms: Range;
  deadline_ms: number | null;
  feedback_delay_ms: Range;
  feedback_ms: Range;
  feedback_tones: boolean;
  go_no_go_stimulus_ms: number;
  go_no_go_deadline_ms: number;
  go_no_go_blank_ms: Range;
  bonus?: { basis: string; rate: number; currency: string; cap: number; start: number } | null;
}

export interface Block {
  phase: "practice" | "learning";
  number: number;
  pictures: string[];
  correct_actions: number[];
  sequence: number[];
  stop: { minimum: number; correct: number; window: number; per_stimulus: boolean } | null;
  // A plan that a browser stored before there were feedback rules has none of these.
  rule?: { points: [good: number, bad: number] | null; double_shares: number[] };
  feedback?: [ifWrong: number, ifRight: number][] | null;
  points?: [ifWrong: number, ifRight: number][] | null;
}

export interface Plan {
  design: Design;
  practice: Block | null;
  learning: Block[];
  test: [number, number][];
  go_no_go_practice: boolean[];
  go_no_go: boolean[];
}

export interface Question {
  name: string;
  kind: "number" | "choice" | "text";
  label: string;
  choices: string[];
  required: boolean;
  minimum?: number | null;
  maximum?: number | null;
}

export interface Questionnaire {
  title: string;
  instructions: string;
  support: string;
  scale: { value: number; label: string }[];
  items: { text: string; minimum: number | null; maximum: number | null; alerts: number[] }[];
  may_skip: boolean;
}

export interface Step {
  kind: string;
  needs_release: boolean;
  /** The settings of its kind. */
  [setting: string]: any;
}

export interface Procedure {
  steps: Step[];
  questions: Question[];
  asks_identity: boolean;
  language: string;
  texts: Record<string, Record<string, string>>;
  consent_version: number;
}

export interface Snapshot {
  plan: Plan;
  procedure: Procedure;
}

export interface Position {
  block: number;
  outcomes: boolean[];
  go_no_go: number;
  test: number;
  items: Record<string, number>;
  own: Record<string, { count: number; last: Record<string, unknown> }>;
}

export type Status = "invited" | "running" | "complete" | "stopped" | "withdrawn" | "declined";

/** Why an erasure is still to come: the PI reviews it, or a safety answer is being followed up. */
export type ErasureWait = "in_review" | "held";

export interface Consent {
  version: number;
  text: string;
}

export interface State {
  type: "state";
  version: string;
  status: Status;
  run: number;
  step: number;
  released: boolean;
  paused: boolean;
  chat: { id: number; from_staff: boolean; text: string }[];
  order: number;
  consent?: Consent | null;
  guardian_consent?: Consent | null;
  assent?: Consent | null;
  is_guest?: boolean;
  erasure?: ErasureWait | null;
  completion_code: string | null;
  redirect_url: string | null;
  bonus?: string | null;
  bonus_points?: number | null;
}

export interface Ack {
  type: "ack";
  run: number;
  first: number;
  stored: number;
  refused: { seq: number; reason: string }[];
}

export type FromServer =
  | State
  | Ack
  | { type: "ping"; sent_ms: number; round_trip_ms: number | null }
  | { type: "watch" }
  | { type: "problem"; code: "malformed" | "retry" | "gone"; message: string };

export interface Begun {
  run: number;
  script: Snapshot;
  position: Position;
  consented: boolean;
  state: State;
}

/** Written into the page by rlwm_lab.web.routes.task. */
export interface Boot {
  base: string;
  token: string;
  status: Status | "gone";
  language: string;
  defaults: Record<string, string>;
  wording: Record<string, string>;
  responses?: Responses;
  for_children?: boolean;
  platform: "prolific" | "sona" | null;
  needs_code_later?: boolean;
  erasure?: ErasureWait | null;
  bonus_points?: number | null;
  completion_code: string | null;
  redirect_url: string | null;
  bonus?: string | null;
}

// What a step's page module gives.

export type Extra = (
  view: import("./views.js").PageView,
  setup: import("./views.js").Setup,
) => import("./dom.js").Child[];

/** A page's buttons, of which the first is the main one, and what it shows below its text. */
export interface Page {
  buttons?: string[];
  extra?: Extra;
  isDecision?: boolean;
}

/** The page.js of a lab's own step. */
export interface OwnModule {
  run: (step: object) => Promise<void>;
  pages?: Record<string, (tools: object) => import("./dom.js").Child[]>;
}

export interface StepModule {
  run: (context: import("./step-context.js").StepContext) => Promise<void>;
  pages: Record<string, Page>;
  /** For a step of trials: the kind of their records, and whether any is done. */
  record?: string;
  isUntimed?: boolean;
  /** What its timed trials are answered with. */
  answers?: import("./views.js").Answers;
  hasTrialsBehind?: (position: Position) => boolean;
}

// What the browser keeps.

export interface Draft {
  kind: string;
  [field: string]: unknown;
}

export interface Outgoing {
  token: string;
  run: number;
  seq: number;
  record: Draft;
}

/** Where this browser's run stands. It changes in one transaction with the records that say so. */
export interface Place {
  token: string;
  tab: string;
  run: number;
  seq: number;
  step: number;
  /** The parts of the present step that are behind the participant. */
  passed: string[];
  position: Position;
  /** The physical key for each action; empty until the keyboard check. */
  keyCodes: string[];
  /** What the pages call them. */
  keyLabels?: string[];
  /** What passed that check. On a tablet, the keys are buttons on the screen. */
  device?: Device;
  /** Measured feedback that is not in the outbox yet. */
  shown: object[];
  /** How the participant ended the session, which the server may not know yet. */
  left: "withdrawn" | "declined" | "erasure" | "requested" | null;
  lastChatRead: number;
  /** What has been typed and not sent, by form and field. */
  drafts?: Record<string, Record<string, string> | undefined>;
  state: State;
}
