import type { Choices, LeftOut, PlanState, Review } from "../plans/review";
import type * as results from "./results";
import { Failure, NeedsForce, refusal, type Params, type Transport } from "./transport";

// Only a server that trusts the page grants this. Elsewhere pages are smaller, and more.
const MAX_CHARS = 2_000_000;
const LISTING_CHARS = 200_000;
const PAGE = 200;

export interface Filter {
  session?: string;
  path?: string;
}

/** What `--force` asks for. */
export interface Wishes {
  force?: boolean;
}

export type Scope = "call" | "turn" | "session" | "subagent";
export type Side = "before" | "after";

/** From the state `id` to `to`, or to now. With a scope, the work around the snapshot `id`. */
export interface Subject {
  id: string;
  to?: string;
  scope?: Scope;
  /** Show work that has been taken back since. */
  undone?: boolean;
}

/** The server's tools and resources, for one workspace. */
export class Api {
  constructor(
    private readonly transport: Transport,
    readonly workspace?: string,
    private readonly isFollowing = false,
  ) {}

  /** For reading again at every change: it records nothing, so it cuts no running call in two. */
  get following(): Api {
    return new Api(this.transport, this.workspace, true);
  }

  get approves() {
    return this.transport.approves;
  }

  overview = () => this.json<results.Overview>("tm://ui/overview");
  workspaces = () => this.json<string[]>("tm://ui/workspaces");
  snapshot = (id: string) => this.json<results.Shown>(`tm://snapshots/${part(id)}`);
  output = (run: string) => this.read(`tm://ui/output/${part(run)}`);
  waiting = () => this.json<PlanState[]>("tm://ui/waiting");
  planState = (id: string) => this.json<PlanState>(`tm://ui/plans/${part(id)}/state`);
  run = (id: string) => this.json<results.Run>(ui("run", { id }));
  prompt = (id: string) => this.json<results.WholePrompt>(ui("prompt", { id }));
  prompts = (ids: string[]) => this.json<Record<string, results.Prompt>>(ui("prompts", { ids }));
  sessions = () => this.json<results.Sessions>("tm://ui/sessions");
  names = (path: string) => this.json<Record<"names" | "choices", string[]>>(ui("names", { path }));

  list(filter: Filter, cursor: string) {
    const wanted = { session_id: filter.session, file_path: filter.path, limit: PAGE, cursor };
    return this.call<results.Listing>("list_snapshots", wanted, { max_chars: LISTING_CHARS });
  }

  diff(of: Subject, path?: string, cursor?: string) {
    return this.json<results.DiffPage>(ui("diff", { ...of, path, cursor }));
  }

  /** One side of a file in that diff, in base64. */
  content = (of: Subject, path: string, side: Side) =>
    this.read(ui("content", { ...of, path, side }));

  search(query: string, regex: boolean, filter: Filter, cursor?: string) {
    const within = { session_id: filter.session, file_path: filter.path };
    return this.call<results.Found>("search", { query, regex, ...within, limit: PAGE, cursor });
  }

  blame(path: string, start: number) {
    return this.call<results.Blame>("blame", { file_path: path, start_line: start });
  }

  recover(failure: string) {
    return this.call<results.Recovery>("recover", { error_summary: failure || undefined });
  }

  planRestore(id: string, paths: string[] | undefined, wishes: Wishes) {
    const wanted = { snapshot_id: id, file_paths: paths, dry_run: true };
    return this.call<results.Plan>("restore", wanted, wishes, true);
  }

  planUndo(
    id: string,
    scope: Scope,
    paths: string[] | undefined,
    wishes: Wishes,
    conflicts?: "mine",
  ) {
    const wanted = { snapshot_id: id, scope, file_paths: paths, dry_run: true };
    const how = wishes.force ? {} : { conflicts };
    return this.call<results.Plan>("undo", { ...wanted, ...how }, wishes, true);
  }

  planUndoLine(path: string, line: number, wishes: Wishes) {
    return this.call<results.Plan>(
      "undo",
      { line: `${path}:${line}`, dry_run: true },
      wishes,
      true,
    );
  }

  review = (id: string) => this.reviewed(part(id), {});
  planAgain = (id: string, choices: Choices, force: boolean) =>
    this.reviewed(`${part(id)}/again`, { choices, force });
  planPart = (id: string, choices: LeftOut) => this.reviewed(`${part(id)}/part`, { choices });

  planRedo(id: string, wishes: Wishes) {
    const wanted = { snapshot_id: id, redo: true, dry_run: true };
    return this.call<results.Plan>("undo", wanted, wishes, true);
  }

  /** The one call that writes files. Only the plan view's button makes it. */
  apply = (id: string) => this.call<results.Plan>("apply", { plan_id: id }, {}, true);
  dismiss = (id: string) => this.call<results.Plan>("dismiss", { plan_id: id }, {}, true);
  label = (label: string) =>
    this.call<{ id: string }>("snapshot", { label: label || undefined }, {}, true);

  private async call<T>(tool: string, given: object, wishes: object = {}, byPerson = false) {
    const params: Params = {
      name: `time_machine_${tool}`,
      // JSON drops what is undefined, and postMessage does not.
      arguments: JSON.parse(JSON.stringify({ ...given, workspace: this.workspace })),
      _meta: this.meta(wishes),
    };
    const result = await this.transport.request("tools/call", params, byPerson);
    if (!result.isError) return result.structuredContent as T;
    const error = result._meta?.["tm/error"];
    if (!error) throw refusal(result.content[0].text);
    throw new (result._meta["tm/needs_force"] ? NeedsForce : Failure)(error.message, error.hint);
  }

  private async reviewed(address: string, wishes: object): Promise<Review> {
    return JSON.parse(await this.read(`tm://ui/plans/${address}`, wishes, true));
  }

  private async read(uri: string, wishes: object = {}, byPerson = false): Promise<string> {
    const params = { uri, _meta: this.meta(wishes) };
    const [content] = (await this.transport.request("resources/read", params, byPerson)).contents;
    return content.text ?? content.blob;
  }

  private async json<T>(uri: string): Promise<T> {
    return JSON.parse(await this.read(uri));
  }

  private meta(wishes: object) {
    // The server words its advice for the buttons and boxes that this page has.
    const reader = this.approves ? "page" : "app";
    const always = {
      workspace: this.workspace,
      max_chars: MAX_CHARS,
      reader,
      following: this.isFollowing,
    };
    const all = Object.entries({ ...always, ...wishes });
    return Object.fromEntries(all.filter(([, value]) => value).map(([k, v]) => [`tm/${k}`, v]));
  }
}

const part = encodeURIComponent;

function ui(name: string, query: object): string {
  const given = Object.entries(query).filter(([, value]) => value);
  return `tm://ui/${name}?${given.map(([key, value]) => `${key}=${part(value)}`).join("&")}`;
}
