import { Button } from "./parts/controls";
import { useLoaded } from "./parts/loading";
import { Notice, Trouble } from "./parts/states";
import { plan as planView, useShell } from "./shell";
import { oneLine, when } from "./wording";

/** The plans that agents staged, and those that were cut short. */
export function Waiting() {
  const { api, overview, open } = useShell();
  const loaded = useLoaded(api.waiting, api.workspace, overview);
  const plans = loaded.value?.plans.filter((plan) => plan.status !== "applying") ?? [];
  if (!plans.length) return <Trouble {...loaded} />;
  return (
    <div className="pending" role="region" aria-label="Waiting plans">
      {plans.map((plan) => (
        <Notice
          key={plan.id}
          tone={plan.status === "staged" ? "info" : "warn"}
          action={<Button onClick={() => open(planView({ do: "review", plan }))}>Review</Button>}
        >
          <strong>{plan.status === "staged" ? "Waits for your approval" : "Cut short"}:</strong>{" "}
          {oneLine(plan.title)} <time className="roomy">{when(plan.time)}</time>
        </Notice>
      ))}
    </div>
  );
}
