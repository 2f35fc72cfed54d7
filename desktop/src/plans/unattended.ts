// Plans whose view was left while they were being applied. Their outcome still has to be told.

import { useEffect, useReducer } from "react";
import type { Api } from "../mcp/api";
import type { Plan } from "../mcp/results";
import { asFailure, type Failure } from "../mcp/transport";

interface Unattended {
  workspace?: string;
  plan: Plan;
  ended?: boolean;
  failure?: Failure;
}

const plans = new Map<string, Unattended>();
const watchers = new Set<() => void>();

function note(id: string, news?: Unattended) {
  if (news) plans.set(id, news);
  else plans.delete(id);
  watchers.forEach((redraw) => redraw());
}

export function follow({ workspace }: Api, plan: Plan, applying: Promise<Plan>) {
  note(plan.id, { workspace, plan });
  applying.then(
    (outcome) => note(plan.id, { workspace, plan: outcome, ended: true }),
    (error) => note(plan.id, { workspace, plan, ended: true, failure: asFailure(error) }),
  );
}

export const forget = (id: string) => note(id);

export function useUnattended({ workspace }: Api): Unattended[] {
  const [, redraw] = useReducer(() => ({}), {});
  useEffect(() => {
    watchers.add(redraw);
    redraw();
    return () => void watchers.delete(redraw);
  }, []);
  return [...plans.values()].filter((each) => each.workspace === workspace);
}
