import { X } from "lucide-react";
import { useState } from "react";
import { asFailure, type Failure } from "../mcp/transport";
import { Button } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Notice, Prose, Trouble } from "../parts/states";
import { planAgain, review, useShell } from "../shell";
import { oneLine } from "../wording";
import type { PlanState } from "./review";
import { AskedBy, WhyStale } from "./Standing";
import { forget, useUnattended } from "./unattended";

/** The plans that agents staged, those that were cut short, and those that were left running. */
export function Waiting() {
  const { api, overview, open } = useShell();
  const loaded = useLoaded(api.waiting, api.workspace, overview);
  const unattended = useUnattended(api);
  const plans = loaded.value ?? [];
  if (!plans.length && !unattended.length) return <Trouble {...loaded} />;
  return (
    <div className="pending" role="region" aria-label="Waiting plans">
      {unattended.map(({ plan, ended, failure }) => (
        <Notice
          key={`${plan.id} outcome`}
          tone={failure ? "bad" : plan.applied ? "good" : "info"}
          action={
            ended && (
              <span className="actions">
                <Button onClick={() => (forget(plan.id), open(review(plan.id)))}>Show</Button>
                <Button icon={X} label="Hide" look="quiet" onClick={() => forget(plan.id)} />
              </span>
            )
          }
        >
          <strong>
            {!ended ? "Applying" : failure ? "Failed" : plan.applied ? "Applied" : "Not applied"}:
          </strong>{" "}
          {oneLine(plan.title)} {failure && <Prose>{failure.message}</Prose>}
        </Notice>
      ))}
      {plans.map((plan) => (
        <Plan key={plan.id} plan={plan} />
      ))}
    </div>
  );
}

function Plan({ plan }: { plan: PlanState }) {
  const { api, open, refresh } = useShell();
  const [failure, setFailure] = useState<Failure>();
  const { id, stale } = plan;
  const cutShort = plan.status === "interrupted";
  const dismiss = () => api.dismiss(id).then(refresh, (error) => setFailure(asFailure(error)));
  const action = (
    <span className="actions">
      {stale && plan.can_plan_again ? (
        <Button onClick={() => open(planAgain(id))}>Plan again</Button>
      ) : (
        <Button onClick={() => open(review(id))}>Review</Button>
      )}
      {(stale || cutShort) && <Button onClick={dismiss}>Dismiss</Button>}
    </span>
  );
  return (
    <>
      <Notice tone={stale || cutShort ? "warn" : "info"} action={action}>
        <strong>
          {cutShort ? "Cut short" : stale ? "Out of date" : "Waits for your approval"}:
        </strong>{" "}
        {oneLine(plan.title)}. {stale && <WhyStale stale={stale} />}{" "}
        {!cutShort && <AskedBy state={plan} />}
      </Notice>
      <Trouble failure={failure} />
    </>
  );
}
