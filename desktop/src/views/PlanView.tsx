import { Redo2 } from "lucide-react";
import { useState } from "react";
import type { Api, Wishes } from "../mcp/api";
import type { Plan, Step } from "../mcp/results";
import { Disconnected, NeedsForce, asFailure, type Failure } from "../mcp/transport";
import { Button, Check } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Failed, Loading, Notice, Trouble, Warnings } from "../parts/states";
import { undo, useShell, type Intent } from "../shell";
import { capital, count, oneLine } from "../wording";
import { PlanFiles } from "./PlanFiles";

/** Every write passes through here: the plan, then the person's yes, then what came of it. */
export function PlanView({ intent }: { intent: Intent }) {
  const { api } = useShell();
  const [wishes, setWishes] = useState<Wishes>({});
  const { value, failure, retry } = useLoaded(() => preview(api, intent, wishes), wishes);
  if (value) return <Decision {...{ intent, wishes, setWishes }} plan={value} again={retry} />;
  return (
    <Panel title="Plan">
      {failure ? (
        <Failed failure={failure} retry={retry}>
          {api.approves && failure instanceof NeedsForce && (
            <Button onClick={() => setWishes({ ...wishes, force: true })}>Plan it anyway</Button>
          )}
        </Failed>
      ) : (
        <Loading>Working out the plan</Loading>
      )}
    </Panel>
  );
}

async function preview(api: Api, intent: Intent, wishes: Wishes): Promise<Plan> {
  if (intent.do === "review") return intent.plan;
  if (intent.do === "restore") return api.planRestore(intent.id, intent.paths, wishes);
  if (intent.do === "redo") return api.planRedo(intent.id, wishes);
  return api.planUndo(intent.id, intent.scope, intent.paths, wishes);
}

interface Props {
  intent: Intent;
  plan: Plan;
  wishes: Wishes;
  setWishes(wishes: Wishes): void;
  again(): void;
}

function Decision({ intent, plan: shown, wishes, setWishes, again }: Props) {
  const { api, overview, back, replace, refresh } = useShell();
  const [outcome, setOutcome] = useState<Plan>();
  const [failure, setFailure] = useState<Failure>();
  const [busy, setBusy] = useState(false);
  const plan = outcome ?? shown;
  const steps = plan.write_count + plan.delete_count;
  const missed = plan.conflict_count + plan.gap_count;
  const canReplan = intent.do !== "review";

  async function send(request: () => Promise<void>) {
    setBusy(true);
    setFailure(undefined);
    await request().catch((error) => setFailure(asFailure(error)));
    setBusy(false);
    refresh();
  }
  const apply = () => send(async () => setOutcome(await api.apply(plan.id)));
  const dismiss = () => send(async () => void (await api.dismiss(plan.id), back?.()));

  const wish = (name: keyof Wishes, words: string) => (
    <Check on={!!wishes[name]} set={(on) => setWishes({ ...wishes, [name]: on })}>
      {words}
    </Check>
  );
  const about = (
    <>
      <div role="status">
        {plan.applied ? (
          <Notice tone={missed ? "warn" : "good"}>
            Done: {tally(plan, "written", "deleted")}, and checked on disk.
            {!!missed && ` ${count(missed, "path")} could not be done.`}
          </Notice>
        ) : outcome ? (
          <Unapproved plan={plan} />
        ) : (
          <p>
            {steps
              ? `${capital(tally(plan, "to write", "to delete"))}.`
              : "There is nothing to write."}
            {!!missed && (
              <strong className="warn"> {count(missed, "path")} will be left alone.</strong>
            )}
            {!!steps &&
              plan.status !== "interrupted" &&
              " Nothing has changed yet, and what it replaces is saved first."}
          </p>
        )}
      </div>
      {plan.destination && <Notice tone="info">It writes into {oneLine(plan.destination)}.</Notice>}
      <Warnings of={outcome && !plan.applied ? shown.warnings : plan.warnings} />
      {api.approves && canReplan && !outcome && (
        <div className="actions">
          {(plan.conflict_count > 0 || wishes.force) && wish("force", "Overwrite conflicts")}
          {intent.do === "restore" && !intent.paths && wish("ignored", "Include git-ignored files")}
        </div>
      )}
      <Trouble failure={failure} />
      {failure instanceof Disconnected && (
        <Notice tone="warn">The plan may or may not have run. The timeline will show which.</Notice>
      )}
    </>
  );

  const waits = overview.status.staged_plans.includes(plan.id);
  const footer = plan.applied ? (
    <>
      {plan.snapshot && (
        <Button icon={Redo2} shortcut="u" onClick={() => replace(undo(plan.snapshot!))}>
          Take this back
        </Button>
      )}
      <Button look="primary" onClick={back}>
        Close
      </Button>
    </>
  ) : (
    <>
      {waits && api.approves && (
        <Button disabled={busy} onClick={dismiss}>
          Dismiss
        </Button>
      )}
      {failure && canReplan && <Button onClick={again}>Plan again</Button>}
      <Button disabled={busy} onClick={back}>
        {waits || outcome ? "Close" : "Cancel"}
      </Button>
      {!outcome && (
        <Button look="primary" shortcut="Control+Enter" disabled={busy || !steps} onClick={apply}>
          {busy ? "Working…" : api.approves ? "Apply" : "Ask to apply"}
        </Button>
      )}
    </>
  );
  return (
    <Panel
      title={`${plan.applied ? "Applied" : "Plan"}: ${oneLine(plan.title)}`}
      about={about}
      footer={footer}
    >
      <PlanFiles plan={plan} />
    </Panel>
  );
}

/** The host could not ask the person, or was told no. */
function Unapproved({ plan }: { plan: Plan }) {
  const waits = useShell().overview.status.staged_plans.includes(plan.id);
  const [waited, setWaited] = useState(false);
  if (waits && !waited) setWaited(true);
  if (waited && !waits)
    return <Notice tone="info">It no longer waits. The timeline shows whether it ran.</Notice>;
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

function tally(plan: Plan, written: string, deleted: string): string {
  function counted(steps: Step[], total: number, verb: string) {
    const folders = steps.filter((step) => step.kind === "folder").length;
    const parts = [
      total > folders && count(total - folders, "file"),
      folders && count(folders, "folder"),
    ];
    // Of a list that was cut, only the total is known.
    const what = steps.length < total ? count(total, "path") : parts.filter(Boolean).join(" and ");
    return what && `${what} ${verb}`;
  }
  const parts = [
    counted(plan.writes, plan.write_count, written),
    counted(plan.deletes, plan.delete_count, deleted),
  ];
  return parts.filter(Boolean).join(", ") || `nothing ${written}`;
}
