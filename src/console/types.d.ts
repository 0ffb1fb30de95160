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
  components: Component[] | null;
};
type Component = { sku: string; quantity: number };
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
  unmoved: number | null;
};
type Place = { location: string; priority: number };
type AtRisk = { id: string; state: string; buyer: string; location: string; quantity: number };

type SaleFigure = "quantity" | "planned" | "available" | "held" | "sold" | "lost" | "handed_back" | "waiting";
type Terms = { sku: string; group: string | null; limit_per_buyer: number | null; metadata: unknown };
type SaleItem = Record<SaleFigure, number> & Terms & { component_only: boolean; withdrawn: boolean };
type SaleKit = Terms & { components: Component[]; available: number };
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
  kit_terms: SaleKit[];
  limit_per_group: number | null;
  limits: string[];
  admit_per_second: number | null;
  wait_for_refunds: boolean;
  allocate_at: string | null;
  presale_at: string | null;
  code_required: boolean;
  public: boolean;
  metadata: unknown;
};
type ItemSettings = Record<string, Record<string, unknown> | null> | null;
type Settings = Record<string, unknown> & { items?: ItemSettings };
type SaleChange = { actor: string; fields: string[]; before: Settings; after: Settings };
type ShortItem = { sku: string; location: string | null; wanted: number; taken: number };
/** Its type says which part of `data` is there. */
type SaleEvent = { id: string; type: string; time: string; data: SaleChange & { short: ShortItem[] } };
type Limit = { name: string; limit_per_buyer: number; sales: string[] };
type AccessCode = {
  code: string;
  uses: number;
  max_uses: number;
  created_at: string;
  expires_at: string | null;
  revoked_at: string | null;
};
type Point = { at: string; available: number; held: number; sold: number };
type ReportRow = Record<string, number> & { sku?: string; hour?: string };
type DrawEntry = { rank: number; id: string; sku: string };
type Outcome = { code: string; requests: number };

type Line = {
  sku: string;
  location: string | null;
  quantity: number;
  fulfilled: number;
  refunded: number;
  returned: number;
  sale: string | null;
  item_metadata: unknown;
  components?: (Component & { location: string | null })[];
};
type Reservation = {
  id: string;
  state: string;
  buyer: string;
  sale: string | null;
  version: number;
  lines: Line[];
  created_at: string;
  confirmed_at?: string | null;
  expires_at: string | null;
  payment: string | null;
  metadata: unknown;
  position?: number | null;
  estimated_wait_seconds?: number;
  reason?: string | null;
};
/** A change that moved no units. */
type Step = { at: string; kind: string; actor: string; reason: string | null; expires_at: string | null };
type Buyer = {
  buyer: string;
  identities: string[];
  codes: string[];
  blocked: { reason: string | null; blocked_at: string; blocked_by: string } | null;
  reservation_count: number;
  reservations: Reservation[];
  removed_reservations: unknown[];
  unmatched_payments: UnmatchedPayment[];
};
type Adopted = { dry_run: boolean; adopted: number; unchanged: number; left_out: number };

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
  note_count: number;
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
  settled_at: string | null;
  settled_by: string | null;
  note: string | null;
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
  enabled: boolean;
  secret?: string;
  description: string | null;
  types: string[] | null;
  batch_size: number | null;
  resumes_at: string | null;
  last_delivered_at: string | null;
  created_at: string;
};
type Broker = Pick<Webhook, "id" | "state" | "disabled_reason" | "last_error" | "lag" | "retrying">;
type Attempt = {
  attempt: number;
  at: string;
  position: number | null;
  events: number;
  delivered: boolean;
  error: string | null;
  duration_ms: number;
};
type DeadDelivery = {
  position: number;
  subject: string;
  last_error: string | null;
  died_at: string;
  event: { type: string };
};

/** What an element may contain. A string is always text. */
type Content = Node | string | null | undefined | false | Content[];
type Query = Record<string, string | string[] | number | boolean | null | undefined>;
/** A page fills `root`, and stops its work at `signal`. */
type Page = { root: HTMLElement; name: string; query: URLSearchParams; signal: AbortSignal };
type Column<T> = { label: string; cell: (row: T) => Content; kind?: "number" | "wide" | "time" | "buttons" };

/** Every browser that gives a reviver the source has this. */
interface JSON {
  rawJSON(text: string): unknown;
}
