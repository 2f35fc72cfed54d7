import { Redo2 } from "lucide-react";
import { Disconnected } from "../mcp/transport";
import { Button, Check } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Notice, Trouble, Warnings } from "../parts/states";
import { planAgain, undo, useShell } from "../shell";
import { oneLine } from "../wording";
import { Conflicts } from "./Conflicts";
import { PlanFiles } from "./PlanFiles";
import { stepsOf, type PlanState, type Review } from "./review";
import { AskedBy, Done, Proposed, Unapproved, WhyStale } from "./Standing";
import { useApplying } from "./useApplying";
import { useChoices, type Options } from "./useChoices";

/** A plan's state, as it changes here or anywhere else. */
function usePlanState({ plan, state }: Review, version: unknown) {
  const { api } = useShell();
  const { value, failure } = useLoaded(() => api.planState(plan.id), plan.id, version);
  return { state: value ?? state, lost: failure };
}

export function Decision({ first }: { first: Review }) {
  const { api, overview, back, replace } = useShell();
  const choosing = useChoices(first);
  const { asked, whole, chosen, options, behind } = choosing;
  const { outcome, busy, apply, dismiss, ...sent } = useApplying();
  const version = `${overview.version} ${busy}`;
  const origin = usePlanState(first, version).state;
  const { state, lost } = usePlanState(chosen, version);

  const ran = [state, origin].find((each) => each.status === "applied");
  const ranElsewhere = useLoaded(async () => ran && api.review(ran.id), ran?.id ?? "").value;
  const done = outcome?.plan.applied ? outcome : busy ? undefined : ranElsewhere;
  if (done) {
    const footer = (
      <>
        {done.plan.snapshot && (
          <Button icon={Redo2} shortcut="u" onClick={() => replace(undo(done.plan.snapshot!))}>
            Take this back
          </Button>
        )}
        <Button look="primary" onClick={back}>
          Close
        </Button>
      </>
    );
    const about = (
      <>
        <div role="status">
          <Done plan={done.plan} />
        </div>
        <Warnings of={done.plan.warnings} />
      </>
    );
    return (
      <Panel title={`Applied: ${oneLine(done.plan.title)}`} about={about} footer={footer}>
        <Conflicts plan={done.plan} />
        <PlanFiles review={done} />
      </Panel>
    );
  }

  const { plan } = chosen;
  const failure = sent.failure ?? choosing.failure ?? lost;
  const cutShort = state.status === "interrupted";
  const hasBegun = !!ran || cutShort || state.status === "applying";
  const isOpen = !busy && !hasBegun && !outcome && !state.stale;
  const waits = cutShort ? state : origin.status === "staged" ? origin : undefined;

  const option = (name: keyof Options, words: string) => (
    <Check on={options[name] ?? !!first[name]} set={(on) => choosing.choose({ [name]: on })}>
      {words}
    </Check>
  );
  const canForce = asked.plan.conflict_count > 0 || asked.force;
  const about = (
    <>
      {origin.status === "staged" && <AskedBy state={origin} />}
      <div role="status">
        {busy ? (
          <p>{api.approves ? "Working. The outcome will be shown here." : "Asking the host."}</p>
        ) : hasBegun ? (
          <Notice tone="warn">{begun(ran ?? state)}</Notice>
        ) : state.stale ? (
          <Notice tone="warn">
            This plan can no longer be applied: <WhyStale stale={state.stale} />
          </Notice>
        ) : outcome ? (
          <Unapproved plan={outcome.plan} />
        ) : (
          <Proposed choosing={choosing} isSure={!failure} />
        )}
      </div>
      {plan.destination && <Notice tone="info">It writes into {oneLine(plan.destination)}.</Notice>}
      <Warnings of={plan.warnings} />
      {isOpen && origin.can_plan_again && (
        <div className="actions options">
          {asked.git !== null && option("git", "Also take back the commits")}
          {api.approves && asked.ignored !== null && option("ignored", "Include git-ignored files")}
          {api.approves && canForce && option("force", "Override all later work that conflicts")}
        </div>
      )}
      {!state.stale && <Trouble failure={failure} />}
      {sent.failure instanceof Disconnected && !hasBegun && (
        <Notice tone="warn">The plan may or may not have run. The timeline will show which.</Notice>
      )}
    </>
  );

  const canApply = !busy && !behind && stepsOf(plan).length > 0 && !ran;
  const footer = (
    <>
      {waits && (
        <Button disabled={busy} onClick={() => dismiss(waits.id)}>
          Dismiss
        </Button>
      )}
      <Button disabled={busy} onClick={back}>
        {waits || !isOpen ? "Close" : "Cancel"}
      </Button>
      {(failure || state.stale || cutShort) && origin.can_plan_again && (
        <Button
          look={state.stale ? "primary" : undefined}
          disabled={busy}
          onClick={() => replace(planAgain(asked.plan.id))}
        >
          Plan again
        </Button>
      )}
      {!outcome && !state.stale && (
        <Button
          look="primary"
          shortcut="Control+Enter"
          disabled={!canApply}
          onClick={() => apply(chosen)}
        >
          {busy ? "Working…" : !api.approves ? "Ask to apply" : cutShort ? "Finish" : "Apply"}
        </Button>
      )}
    </>
  );
  return (
    <Panel title={`Plan: ${oneLine(whole.plan.title)}`} about={about} footer={footer}>
      <Conflicts plan={asked.plan} choosing={isOpen && asked.decides ? choosing : undefined} />
      <PlanFiles review={whole} choosing={hasBegun ? undefined : choosing} frozen={!isOpen} />
    </Panel>
  );
}

function begun({ status }: PlanState): string {
  if (status === "applied") return "This plan has been applied.";
  if (status === "applying") return "This plan is being applied, so part of it may be on disk.";
  return "This plan was cut short, so only part of it may be on disk. Finish it, or dismiss it to leave the files as they are.";
}
