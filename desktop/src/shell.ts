// What every part of the interface can see and do.

import { createContext, useContext } from "react";
import type { Api, Filter, Scope } from "./mcp/api";
import type { Overview } from "./mcp/results";
import type { Narrowing } from "./navigation/useNarrowing";

export type Intent =
  | { do: "undo"; id: string; scope: Scope; paths?: string[]; lines?: [number, number] }
  | { do: "undo line"; path: string; line: number }
  | { do: "redo"; id: string }
  | { do: "restore"; id: string; paths?: string[] }
  | { do: "review" | "again"; id: string };

export interface Place {
  path: string;
  line: number;
  side: "added" | "removed";
}

export type View =
  | { is: "change"; id: string; at?: Place; path?: string }
  | { is: "run"; id: string }
  | { is: "turn"; id: string; subagent?: string }
  | { is: "compare"; from: string; to?: string }
  | { is: "blame"; path: string }
  | { is: "search"; query: string; regex?: boolean }
  | { is: "recover"; failure?: string }
  | { is: "plan"; intent: Intent }
  | { is: "sessions" }
  | { is: "status" }
  | { is: "keys" };

export interface Shell {
  api: Api;
  overview: Overview;
  /** Too narrow for the timeline and a view side by side. */
  narrow: boolean;
  filter: Narrowing;
  /** With `inPlace`, as while a path is typed, Back does not return to the filter before. */
  setFilter(filter: Filter, inPlace?: boolean): void;
  sideBySide: boolean;
  setSideBySide(wanted: boolean): void;
  /** Opens a view above the present one. */
  open(view: View): void;
  replace(view: View): void;
  back?: () => void;
  /** Shows the timeline of one file. */
  showHistory(path: string): void;
  /** Turns to another workspace. */
  visit(root: string, view?: View): void;
  refresh(): void;
}

export const ShellContext = createContext<Shell>(null!);
export const useShell = () => useContext(ShellContext);

export const plan = (intent: Intent): View => ({ is: "plan", intent });
export const undo = (id: string, scope: Scope = "call", paths?: string[]) =>
  plan({ do: "undo", id, scope, paths });
export const review = (id: string) => plan({ do: "review", id });
export const planAgain = (id: string) => plan({ do: "again", id });
export const redo = (id: string) => plan({ do: "redo", id });
export const restore = (id: string, paths?: string[]) => plan({ do: "restore", id, paths });
