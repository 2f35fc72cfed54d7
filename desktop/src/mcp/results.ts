// The fields that the interface reads. resources/models.py defines them.

export interface Change {
  path: string;
  change: "added" | "modified" | "deleted" | "saved" | "unsaved";
  kind: "file" | "link" | "folder" | "gap" | "git";
  ignored: boolean;
  lines_added: number | null;
  lines_removed: number | null;
  renamed_from?: string;
}

export interface Gap {
  path: string;
  reason: string;
  detail: string;
  last_saved_in: string | null;
}

/** What snapshots and runs share. */
export interface Entry {
  id: string;
  time: string;
  agent: string | null;
  session: string | null;
  turn: string | null;
  subagent: { id: string; name: string | null } | null;
  tool: string | null;
  prompt: string | null;
  command: string | null;
  exit_status: number | null;
  verdict: "passed" | "failed" | "unknown" | null;
  /** It runs tests, a linter or a build. */
  is_check: boolean;
  /** Other workspaces that it wrote into. */
  elsewhere: string[];
}

export interface Run extends Entry {
  snapshot: string | null;
}

export interface Snapshot extends Entry {
  cause: "call" | "outside" | "manual" | "restore" | "safety";
  labels: string[];
  title: string | null;
  changes: Change[];
  change_count: number;
  /** Without folders. */
  file_count: number;
  deleted_count: number;
  lines_added: number;
  lines_removed: number;
  mass_deletion: boolean;
  churn: boolean;
  uncertain: boolean;
  partly_protected: boolean;
  branch: string | null;
  divider: string | null;
  /** What it did to git's own state. */
  git: string[];
  undoes: string[];
  undone: boolean;
  state: "standing" | "partly undone" | "undone";
  interrupted: boolean;
}

export interface Shown extends Snapshot {
  not_covered: string[];
  changes_elsewhere: Change[];
}

export interface Listing {
  snapshots: Snapshot[];
  runs: Run[];
  next_cursor: string | null;
}

/** All that was done for one prompt. */
export interface Prompt extends Pick<Snapshot, "state" | "lines_added" | "lines_removed"> {
  /** Its newest snapshot, if it has any. */
  id: string | null;
  agent: string;
  session: string;
  turn: string;
  prompt: string | null;
  time: string;
  running: boolean;
  calls: number;
  file_count: number;
  subagents: { id: string; name: string | null; snapshot: string; calls: number }[];
  elsewhere: string[];
  test: { runs_tests: boolean; verdict: "passed" | "failed" | "unknown"; outdated: boolean } | null;
  commits: string[];
}

export interface WholePrompt extends Prompt {
  /** Its oldest snapshot. */
  first: string | null;
  git: { id: string; did: string }[];
  changes_elsewhere: (Change & { id: string })[];
  more_elsewhere: boolean;
  commit_command: string | null;
  fork_command: string | null;
}

export interface Session {
  workspace: string;
  branch: string | null;
  agent: string;
  session: string;
  status: "working" | "waiting" | "idle";
  prompts: Prompt[];
  prompt_count: number;
}

export interface Sessions {
  workspaces: string[];
  sessions: Session[];
  cut: boolean;
}

export interface DiffPage {
  from_id: string;
  to_id: string | null;
  files: Change[];
  file_count: number;
  patch: string;
  gaps: Gap[];
  next_cursor: string | null;
  warnings: string[];
}

export interface Step {
  path: string;
  kind: "file" | "link" | "folder" | "git";
  action: "create" | "overwrite" | "merge" | "chmod" | "delete";
  ignored: boolean;
  note: string | null;
}

/** One place where later work is in the way. A text is null if it cannot be shown. */
export interface Clash {
  line: number | null;
  caused_by: string | null;
  cause: string | null;
  before: string | null;
  after: string | null;
  today: string | null;
}

export interface Conflict {
  path: string;
  kind: string;
  reason: string;
  clashes: Clash[];
}

export interface Plan {
  id: string;
  title: string;
  time: string;
  status: "previewed" | "staged" | "applying" | "applied" | "interrupted";
  applied: boolean;
  writes: Step[];
  deletes: Step[];
  conflicts: Conflict[];
  gaps: Gap[];
  write_count: number;
  delete_count: number;
  conflict_count: number;
  gap_count: number;
  destination: string | null;
  snapshot: string | null;
  warnings: string[];
  approve_command: string | null;
}

export interface Status {
  workspace: string;
  recorded: boolean;
  paused: boolean;
  branch: string | null;
  snapshot_count: number;
  agents: { agent: string; last_event: string | null }[];
  gaps: Gap[];
  gap_count: number;
  /** Without the gaps that every project has. */
  unsaved_count: number;
  latest: string | null;
  staged_plans: string[];
  warnings: string[];
}

export interface Span {
  first: string;
  last: string;
  snapshots: number;
  failures: number;
  restores: number;
  mass_deletions: number;
  cursor: string;
}

export interface Overview {
  version: string;
  status: Status;
  /** Oldest first. */
  spans: Span[];
  /** For the snapshots that were taken back lately, the restore that did it. */
  sessions: { agent: string; session: string; snapshots: number; prompt: string; last: string }[];
}

export interface Origin extends Pick<
  Entry,
  "id" | "time" | "agent" | "prompt" | "tool" | "command"
> {
  title: string | null;
}

export interface Match extends Origin {
  path: string;
  line: number;
  change: "added" | "removed";
  text: string;
}

export interface Found {
  matches: Match[];
  mentions: { id: string | null; time: string; agent: string; where: string; text: string }[];
  next_cursor: string | null;
  warnings: string[];
}

export interface Blame {
  path: string;
  lines: { line: number; id: string | null; text: string }[];
  line_count: number;
  snapshots: Origin[];
  warnings: string[];
}

export interface Recovery {
  suspects: (Origin & { path: string; line: number | null; reasons: string[] })[];
  confidence: string;
  mended: string | null;
  plan: Plan | null;
  suggested_verify_command: string | null;
  suggested_bisect_command: string | null;
  warnings: string[];
}
