// The server's JSON, as far as the page reads it, and the page's own shared types.

type Query = Record<string, string | number | boolean | string[] | null | undefined>;
type Fields = Record<string, unknown>;

/** How far the log is trimmed, and how far each short history has expired beyond that. */
interface Floors {
  floor: number;
  table_floors: { table: string; floor: number }[];
}

interface Status extends Floors {
  revision: number;
  /** Names the revision together with the history that led to it. */
  position: string;
  schema_revision: number;
  last_erasure: number;
  last_finished_erasure: number;
}

/** A field of a key or an index. */
interface Part {
  name: string;
  type: string;
  /** The names of an enum. */
  values?: string[];
  /** The unit, if it is a time. */
  time?: string;
}

interface Table {
  name: string;
  key: string[];
  key_parts: Part[];
  fields: { name: string; secret: boolean }[];
  indexes: { name: string; parts: Part[]; secret: boolean }[];
}

interface Schema {
  revision: number;
  tables: Table[];
  types: string[];
}

interface Row {
  key: unknown[];
  row: Fields;
  created: number;
  modified: number;
}

interface FieldChange {
  path: string;
  before?: unknown;
  after?: unknown;
  secret?: true;
  reordered?: true;
}

interface Change {
  table: string;
  op: 'insert' | 'update' | 'delete';
  key: unknown[];
  fields?: string[];
  erased?: true;
  diff: FieldChange[];
  diff_count: number;
}

interface Transaction {
  revision: number;
  time: string;
  type: string;
  actor: string;
  reason: string;
  index?: unknown;
  schema_changes?: string[];
  /** The table of each change that was erased. */
  erased?: string[];
  forgot?: number;
  reverts?: number[];
  expired?: true;
  changes: Change[];
  change_count: number;
}

interface Failure {
  key: string;
  status: 'retrying' | 'terminal';
  attempts: number;
  since: number;
  next_retry: string | null;
  error: string;
}

interface Consumer extends Paged {
  name: string;
  kind: string;
  revision: number;
  lag: number;
  active: boolean;
  trimmed: boolean;
  in_snapshot: boolean;
  failures: Failure[];
  failure_count: number;
}

interface Paged {
  next: string | null;
}

interface LogPage extends Paged, Floors {
  revision: number;
  transactions: Transaction[];
}

interface RowsPage extends Paged {
  revision: number;
  rows: Row[];
}

/** Reads a JSON route. `path` is the segments after /v1. */
type Get = (path: string[], query?: Query) => Promise<any>;

/** The server during one update. Nothing may be shown that is newer than `status`. */
interface Source {
  status: Status;
  get: Get;
}

/** The data that one address shows. */
interface Content {
  node: HTMLElement;
  /**
   * Loads whatever is missing, so the first load, a further page, a refresh and a retry are all
   * this one call. It comes about once a second and never twice at once. Any `get` may throw, and
   * the next call must then be able to go on. If it holds back something newer, it returns a
   * sentence that says so.
   */
  update(source: Source): Promise<string | void>;
}

/** The headings and the form around the content. They stay while only the filters change. */
interface View {
  title: string;
  node: HTMLElement;
  /** Where the content goes. */
  outlet: HTMLElement;
  /** Makes the form show an address. */
  fill?: (params: URLSearchParams) => void;
  content(params: URLSearchParams): Content;
}

interface FilterChange {
  /** The name and value of each control. An empty value removes its parameter. */
  values: [string, string][];
  /** Whether it continues the last change, as a slider's steps do, and so replaces its address. */
  amends: boolean;
}
