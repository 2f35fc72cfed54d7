// A plan as the interface decides about it. server/actions/deciding.py defines the fields.

import type { Plan, Step } from "../mcp/results";
import { count } from "../wording";

/** All that can change about a plan. */
export interface PlanState {
  id: string;
  title: string;
  time: string;
  status: Plan["status"];
  /** Who staged it. Empty where that is not known. */
  agent: string;
  session: string;
  stale: { path: string; caused_by: string | null; cause: string | null } | null;
  can_plan_again: boolean;
}

export interface PlanHunk {
  id: string;
  path: string;
  /** In today's file. */
  line: number;
  action: "edit" | "create" | "delete" | "rename" | "replace";
}

export interface Review {
  plan: Plan;
  state: PlanState;
  patch: string;
  cut: boolean;
  hunks: PlanHunk[];
  /** It is an undo or a redo, whose conflicts can be decided one by one. */
  decides: boolean;
  force: boolean;
  /** Null where there is no such choice. */
  git: boolean | null;
  ignored: boolean | null;
}

/** A conflict's path and line. The line is 0 where it is about the whole file. */
export type Spot = [string, number];

export interface Choices {
  git?: boolean;
  ignored?: boolean;
  kept?: Spot[];
  overridden?: Spot[];
  /** Only the hunks between these lines, as the work left the file. */
  lines?: [number, number];
}

/** Each hunk is given as its path and its id. */
export interface LeftOut {
  paths: string[];
  hunks: [string, string][];
}

export const stepsOf = (plan: Plan): Step[] => [...plan.writes, ...plan.deletes];

/** Such as "25 files and 2 folders to write, 1 file to delete". */
export function tally(plan: Plan, written: string, deleted: string, changed: string): string {
  function counted(steps: Step[], verb: string) {
    const folders = steps.filter((step) => step.kind === "folder").length;
    const files = steps.filter((step) => step.kind !== "git").length - folders;
    const parts = [files && count(files, "file"), folders && count(folders, "folder")];
    return files + folders > 0 && `${parts.filter(Boolean).join(" and ")} ${verb}`;
  }
  const git = stepsOf(plan).some((step) => step.kind === "git") && `git's own state ${changed}`;
  const parts = [counted(plan.writes, written), counted(plan.deletes, deleted), git];
  return parts.filter(Boolean).join(", ") || `nothing ${written}`;
}
