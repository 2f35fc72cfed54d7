import { Undo2 } from "lucide-react";
import { Changes } from "../diff/Changes";
import type { Entry, Snapshot } from "../mcp/results";
import { Button } from "../parts/controls";
import { Panel } from "../parts/Panel";
import { Empty } from "../parts/states";
import { restore, undo, useShell } from "../shell";
import { count, printable } from "../wording";
import { Facts } from "./Facts";

/** The calls that stand together under one prompt. `snapshots` are newest first. */
export function TurnView({ snapshots, newest }: { snapshots: Snapshot[]; newest: Entry }) {
  const { open, filter } = useShell();
  const [last, first] = [snapshots[0], snapshots.at(-1)];
  const about = (
    <>
      <Facts of={newest} quiet>
        <span>{count(snapshots.length, "change")}</span>
      </Facts>
      {first && (
        <div className="actions">
          <Button
            icon={Undo2}
            look="primary"
            shortcut="u"
            onClick={() => open(undo(last.id, "turn"))}
          >
            Undo turn
          </Button>
          <Button onClick={() => open(undo(last.id, "session"))}>Undo session</Button>
          <Button shortcut="R" onClick={() => open(restore(`${first.id}^`))}>
            Restore to before
          </Button>
        </div>
      )}
    </>
  );
  return (
    <Panel title={printable(newest.prompt ?? "No prompt was recorded")} about={about}>
      {first ? (
        <Changes
          from={`${first.id}^`}
          to={last.id}
          paths={filter.path ? [filter.path] : undefined}
        />
      ) : (
        <Empty title="These calls changed no file." />
      )}
    </Panel>
  );
}
