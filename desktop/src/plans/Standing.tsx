// Where a plan stands, in a sentence or two.

import type { Plan } from "../mcp/results";
import { Notice } from "../parts/states";
import { useShell } from "../shell";
import { capital, count, oneLine, when } from "../wording";
import { spotsOf } from "./Conflicts";
import { stepsOf, tally, type PlanState } from "./review";
import { spotKey, type Choosing } from "./useChoices";

export function Proposed({ choosing, isSure }: { choosing: Choosing; isSure: boolean }) {
  const { whole, chosen, verdicts } = choosing;
  const steps = stepsOf(chosen.plan).length;
  const open = whole.plan.conflicts.filter((conflict) =>
    spotsOf(conflict).some((spot) => verdicts[spotKey(spot)] !== "kept"),
  );
  const nothing = stepsOf(whole.plan).length ? "Nothing is ticked." : "There is nothing to write.";
  return (
    <p>
      {steps ? `${capital(tally(chosen.plan, "to write", "to delete", "to change"))}.` : nothing}
      {!!open.length && (
        <strong className="warn">
          {" "}
          {count(open.length, "file has", "files have")} a conflict.
        </strong>
      )}
      {!!whole.plan.gap_count && <strong className="warn"> {unsaved(whole.plan, "cannot")}</strong>}
      {!!steps && isSure && " Nothing has changed yet, and what it replaces is saved first."}
    </p>
  );
}

export function Done({ plan }: { plan: Plan }) {
  const { conflict_count: conflicts, gap_count: gaps } = plan;
  return (
    <Notice tone={conflicts || gaps ? "warn" : "good"}>
      Done: {tally(plan, "written", "deleted", "changed")}, and checked on disk.
      {!!conflicts && ` In ${count(conflicts, "file")}, what conflicts stays as it was.`}
      {!!gaps && ` ${unsaved(plan, "could not")}`}
    </Notice>
  );
}

const unsaved = (plan: Plan, cannot: string) =>
  `${count(plan.gap_count, "unsaved file")} ${cannot} be put back.`;

/** The host could not ask the person, or was told no. */
export function Unapproved({ plan }: { plan: Plan }) {
  return (
    <Notice tone="warn">
      Nothing was written.{" "}
      {plan.status === "staged"
        ? "This host cannot ask for your approval."
        : "The request was declined."}{" "}
      To apply the plan, run <code className="copy">{plan.approve_command}</code> in a terminal.
    </Notice>
  );
}

export function AskedBy({ state: { agent, session, time } }: { state: PlanState }) {
  return (
    <span className="faint">
      Asked by{" "}
      {agent ? <span className="agent">{oneLine(agent)}</span> : "a command with no terminal"}
      {session && <span className="roomy"> in session {oneLine(session.slice(0, 12))}</span>},{" "}
      <time>{when(time)}</time>
    </span>
  );
}

export function WhyStale({ stale }: { stale: NonNullable<PlanState["stale"]> }) {
  return (
    <>
      <code>{oneLine(stale.path || ".")}</code> has changed since
      {stale.caused_by && (
        <>
          , by <LaterChange id={stale.caused_by} cause={stale.cause} path={stale.path} />
        </>
      )}
      .
    </>
  );
}

export function LaterChange(props: { id: string; cause: string | null; path: string }) {
  const { open } = useShell();
  const { id, cause, path } = props;
  const words = cause ? `${id} (${oneLine(cause)})` : id;
  // It is on another workspace's timeline.
  if (path.startsWith("../")) return <>{words}</>;
  return (
    <button type="button" className="link" onClick={() => open({ is: "change", id, path })}>
      {words}
    </button>
  );
}
