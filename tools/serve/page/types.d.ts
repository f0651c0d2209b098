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
}

interface Table {
  name: string;
  key: string[];
  fields: { name: string; secret: boolean }[];
  indexes: { name: string; fields: string[]; secret: boolean }[];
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

interface Consumer {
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

/** What a link shows. */
interface View {
  title: string;
  node: HTMLElement;
  /** Called about once a second, never twice at once. */
  refresh?: (status: Status) => Promise<void>;
}
