import { useState } from "react";
import type { Api } from "../mcp/api";
import { NeedsForce } from "../mcp/transport";
import { Button } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Failed, Loading } from "../parts/states";
import { useShell, type Intent } from "../shell";
import { Decision } from "./Decision";
import type { Review } from "./review";

/** Every write passes through here: the plan, then the person's yes, then what came of it. */
export function PlanView({ intent }: { intent: Intent }) {
  const { api } = useShell();
  const [force, setForce] = useState(false);
  const { value, failure, retry } = useLoaded(() => preview(api, intent, force), force);
  if (value) return <Decision first={value} />;
  return (
    <Panel title="Plan">
      {failure ? (
        <Failed failure={failure} retry={retry}>
          {api.approves && failure instanceof NeedsForce && (
            <Button onClick={() => setForce(true)}>Plan it anyway</Button>
          )}
        </Failed>
      ) : (
        <Loading>Working out the plan</Loading>
      )}
    </Panel>
  );
}

async function preview(api: Api, intent: Intent, force: boolean): Promise<Review> {
  switch (intent.do) {
    case "review":
      return api.review(intent.id);
    case "again":
      return api.planAgain(intent.id, {}, force);
    case "restore":
      return api.review((await api.planRestore(intent.id, intent.paths, { force })).id);
    case "redo":
      return api.review((await api.planRedo(intent.id, { force })).id);
    case "undo line":
      return api.review((await api.planUndoLine(intent.path, intent.line, { force })).id);
    case "undo": {
      const { id, scope, paths, lines } = intent;
      // The hunk is looked for among all that can go, whatever conflicts elsewhere in its file.
      const all = await api.planUndo(id, scope, paths, { force }, lines && "mine");
      return lines ? api.planAgain(all.id, { lines }, force) : api.review(all.id);
    }
  }
}
