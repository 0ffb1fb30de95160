// The API's answers, as far as the console reads them. This file is for the type checker, and is not served.

type Role = "admin" | "checkout" | "stock" | "read";
type Me = { shop: string; id: string; name: string; role: Role; now: string };
type List<T> = { data: T[]; next: string | null };

type Figure = "on_hand" | "available" | "in_sales" | "held" | "committed" | "shortfall";
type Figures = Record<Figure, number>;
type Item = Figures & {
  sku: string;
  name: string | null;
  low_stock_threshold: number | null;
  stopped: boolean;
  locations: (Figures & { location: string })[];
};
type Movement = Figures & {
  at: string;
  sku: string;
  location: string;
  kind: string;
  quantity: number;
  sale: string | null;
  reservation: string | null;
  actor: string;
  reason: string | null;
};
type AtRisk = { id: string; state: string; buyer: string; location: string; quantity: number };

type SaleFigure = "quantity" | "available" | "held" | "sold" | "lost" | "handed_back" | "waiting";
type SaleItem = Record<SaleFigure, number> & { sku: string };
type Sale = {
  sale: string;
  state: "scheduled" | "open" | "paused" | "ended";
  mode: string;
  starts_at: string | null;
  ends_at: string | null;
  ended_at: string | null;
  draws_at: string | null;
  hold_seconds: number;
  limit_per_buyer: number | null;
  holds_per_buyer: number | null;
  max_waiting: number;
  max_wait_seconds: number;
  proof_of_work: number | null;
  waiting: number;
  draw: { seed_hash: string; seed: string | null; drawn_at: string | null; entries: number | null } | null;
  items: SaleItem[];
};
type Point = { at: string; available: number; held: number; sold: number };
type Outcome = { code: string; requests: number };

type Line = {
  sku: string;
  location: string | null;
  quantity: number;
  fulfilled: number;
  refunded: number;
  returned: number;
};
type Reservation = {
  id: string;
  state: string;
  buyer: string;
  sale: string | null;
  version: number;
  lines: Line[];
  created_at: string;
  expires_at: string | null;
  payment: string | null;
  metadata: unknown;
  position?: number | null;
  reason?: string | null;
};

type Change = {
  sku: string;
  location: string;
  name: string | null;
  from: number | null;
  to: number;
  lost_to_sales?: number;
  shortfall?: number;
};
type Imported = {
  created: number;
  updated: number;
  unchanged: number;
  encoding: string | null;
  columns: Record<string, string>;
  new_locations: string[];
  skipped: { line: number; reason: string }[];
  skipped_count: number;
  notes: { line: number; detail: string }[];
  changes?: Change[];
};

type Health = {
  overdue_holds: number;
  expiry_lag_seconds: number;
  unsequenced_events: number;
  event_lag_seconds: number;
  waiting: number;
  line_lag_seconds: number;
  short_items: number;
  unmatched_payments: number;
  audited_at: string | null;
  audit_findings: number | null;
  restored_at: string | null;
  restore_cause: string | null;
};
type Finding = { kind: string; subject: string; expected: number | null; found: number | null; detail: string };
type UnmatchedPayment = {
  payment: string;
  reservation: string;
  buyer: string | null;
  code: string;
  created_at: string;
};
type Webhook = {
  id: string;
  url: string;
  state: string;
  disabled_reason: string | null;
  last_error: string | null;
  lag: number;
  retrying: number;
  dead: number;
};

/** What an element may contain. A string is always text. */
type Content = Node | string | null | undefined | false | Content[];
type Query = Record<string, string | number | boolean | null | undefined>;
/** A page fills `root`, and stops its work at `signal`. */
type Page = { root: HTMLElement; name: string; query: URLSearchParams; signal: AbortSignal };
type Column<T> = { label: string; cell: (row: T) => Content; kind?: "number" | "wide" };
