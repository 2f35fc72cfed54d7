// A place in the interface, as the part of an address after its #. The filters come first, and
// each `view` begins a layer: path=api&view=search&query=tax&view=change&id=k7qm2xwa

import type { Filter } from "../mcp/api";
import type { View } from "../shell";

export interface Address {
  project?: string;
  filter: Filter;
  /** The lowest first. */
  views: View[];
}

/** A view that is not here, such as a plan, has no address: it would be stale on return. */
const FIELDS: Partial<Record<View["is"], { needs?: string; may?: string[] }>> = {
  change: { needs: "id", may: ["path"] },
  run: { needs: "id" },
  turn: { needs: "id", may: ["subagent"] },
  compare: { needs: "from", may: ["to"] },
  blame: { needs: "path" },
  search: { needs: "query", may: ["regex"] },
  recover: {},
  sessions: {},
  status: {},
  keys: {},
};

export const hasAddress = (view: View) => Object.hasOwn(FIELDS, view.is);

function fieldsOf(view: View): string[] {
  const { needs, may = [] } = FIELDS[view.is]!;
  return needs ? [needs, ...may] : may;
}

export function spelt({ project, filter, views }: Address): string {
  const params = new URLSearchParams();
  const add = (name: string, value: unknown) => value && params.append(name, `${value}`);
  add("project", project);
  add("session", filter.session);
  add("path", filter.path);
  for (const view of views.filter(hasAddress)) {
    add("view", view.is);
    for (const name of fieldsOf(view)) add(name, view[name as keyof View]);
    if (view.is === "change" && view.at) add(view.at.side, view.at.line);
  }
  return params.toString().replaceAll("%2F", "/");
}

/** What it cannot make sense of is left out. */
export function parsed(fragment: string): Address {
  const groups = [new Map<string, string>()];
  for (const [name, value] of new URLSearchParams(fragment)) {
    if (name === "view") groups.push(new Map());
    if (value) groups.at(-1)!.set(name, value);
  }
  const [top, ...layers] = groups;
  return {
    project: top.get("project"),
    filter: { session: top.get("session"), path: top.get("path") },
    views: layers.flatMap((given) => viewOf(given) ?? []),
  };
}

function viewOf(given: Map<string, string>): View | undefined {
  const view = { is: given.get("view") } as View;
  if (!hasAddress(view) || !given.has(FIELDS[view.is]!.needs ?? "view")) return undefined;
  for (const name of fieldsOf(view).filter((each) => given.has(each))) {
    Object.assign(view, { [name]: name === "regex" || given.get(name) });
  }
  const side = (["added", "removed"] as const).find((each) => Number(given.get(each)) > 0);
  if (view.is === "change" && view.path && side) {
    view.at = { path: view.path, side, line: Number(given.get(side)) };
  }
  return view;
}
