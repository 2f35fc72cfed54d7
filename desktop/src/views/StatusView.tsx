import { useState } from "react";
import type { Gap } from "../mcp/results";
import { asFailure, type Failure } from "../mcp/transport";
import { Button } from "../parts/controls";
import { onEnter } from "../parts/keys";
import { Panel } from "../parts/Panel";
import { Prose, Trouble, Warnings } from "../parts/states";
import { useShell } from "../shell";
import { count, notable, number, oneLine, when } from "../wording";

export function StatusView() {
  const { api, overview, replace, refresh } = useShell();
  const { workspace, snapshot_count, agents, gaps, gap_count, unsaved_count, warnings } =
    overview.status;
  const unsaved = notable(gaps);
  const routine = gaps.slice(unsaved.length);
  const [label, setLabel] = useState("");
  const [failure, setFailure] = useState<Failure>();
  const take = () =>
    api
      .label(label.trim())
      .then(
        ({ id }) => replace({ is: "change", id }),
        (error) => setFailure(asFailure(error)),
      )
      .then(refresh);
  return (
    <Panel title="What is protected">
      <div className="scroller prose" role="region" aria-label="Status" tabIndex={0}>
        <p>
          <code>{oneLine(workspace)}</code> has {count(snapshot_count, "snapshot")}.
        </p>
        <Warnings of={warnings} />
        <div className="actions">
          <input
            aria-label="Label"
            placeholder="Label"
            value={label}
            onChange={(event) => setLabel(event.target.value)}
            onKeyDown={onEnter(take)}
          />
          <Button onClick={take}>Take a snapshot</Button>
        </div>
        <Trouble failure={failure} />
        <h3>Agents</h3>
        {!agents.length && (
          <p>
            <Prose>
              No agent's hooks have reported here, so changes have no prompt. `tm setup` installs
              them.
            </Prose>
          </p>
        )}
        {agents.map(({ agent, last_event }) => (
          <p key={agent}>
            <span className="agent">{oneLine(agent)}</span>{" "}
            {last_event && `last heard ${when(last_event)}`}
          </p>
        ))}
        <h3>Not saved{!!unsaved_count && `: ${count(unsaved_count, "file")}`}</h3>
        {!unsaved_count && <p>{gap_count ? "None of your own files." : "Nothing is left out."}</p>}
        <Gaps listed={unsaved} total={unsaved_count} />
        {!!routine.length && <h3>Left out, as in every project</h3>}
        {!!routine.length && <Gaps listed={routine} total={gap_count - unsaved_count} />}
      </div>
    </Panel>
  );
}

function Gaps({ listed, total }: { listed: Gap[]; total: number }) {
  return (
    <>
      {listed.map(({ path, detail, last_saved_in: last }) => (
        <p key={path}>
          <code>{oneLine(path)}</code> {detail}
          {last && `; last saved in ${last}`}
        </p>
      ))}
      {total > listed.length && <p>And {number(total - listed.length)} more.</p>}
    </>
  );
}
