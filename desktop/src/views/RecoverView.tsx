import { useEffect, useState } from "react";
import type { Recovery } from "../mcp/results";
import { Badge, Button } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Prose, Warnings } from "../parts/states";
import { plan, undo, useShell } from "../shell";
import { oneLine, printable } from "../wording";
import { Origin } from "./Origin";

/** A failure's output in; the changes that most likely caused it out. */
export function RecoverView({ failure }: { failure?: string }) {
  const { replace } = useShell();
  const [typed, setTyped] = useState(failure ?? "");
  const about = (
    <>
      <textarea
        className="mono"
        aria-label="Failure output"
        placeholder="Paste a traceback or a failed test's output. Leave it empty to use the last failed command."
        rows={failure === undefined ? 8 : 3}
        spellCheck={false}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <div className="actions">
        <Button
          look={failure === undefined ? "primary" : undefined}
          shortcut="Control+Enter"
          onClick={() => replace({ is: "recover", failure: typed.trim() })}
        >
          Find suspects
        </Button>
      </div>
    </>
  );
  return (
    <Panel title="Find what broke it" about={about}>
      {failure !== undefined && <Search failure={failure} />}
    </Panel>
  );
}

function Search({ failure: output }: { failure: string }) {
  const { api, refresh } = useShell();
  const { value, failure, retry } = useLoaded(() => api.recover(output), output);
  useEffect(refresh, [value]);
  if (failure) return <Failed failure={failure} retry={retry} />;
  return value ? <Suspects found={value} /> : <Loading>Weighing the changes</Loading>;
}

function Suspects({ found }: { found: Recovery }) {
  const { open } = useShell();
  const { suspects, confidence, suggested_verify_command: verify } = found;
  return (
    <div className="scroller prose" role="region" aria-label="Suspects" tabIndex={0}>
      <Warnings of={found.warnings} />
      {!suspects.length && <Empty title="No recorded change explains this." />}
      {!!suspects.length && (
        <div className="actions">
          <h3>Suspects, likeliest first</h3>
          <Badge tone={confidence === "high" ? "good" : "warn"}>{confidence} confidence</Badge>
        </div>
      )}
      {found.suggested_bisect_command && (
        <p>
          To prove which change it was, run{" "}
          <code className="copy">{printable(found.suggested_bisect_command)}</code>
        </p>
      )}
      {verify && (
        <p>
          Afterwards, check with <code className="copy">{printable(verify)}</code>
        </p>
      )}
      <ol className="cards">
        {suspects.map(({ id, path, line, reasons }, rank) => (
          <li key={`${id} ${path}`}>
            <strong className="mono">
              {oneLine(path)}
              {line && `:${line}`}
            </strong>
            <Origin of={suspects[rank]} />
            <ul>
              {reasons.map((reason) => (
                <li key={reason}>
                  <Prose>{reason}</Prose>
                </li>
              ))}
            </ul>
            <div className="actions">
              {rank === 0 && found.plan ? (
                <Button
                  look="primary"
                  onClick={() => open(plan({ do: "review", plan: found.plan! }))}
                >
                  Review the plan
                </Button>
              ) : (
                <Button onClick={() => open(undo(id, "call", [path]))}>Undo in this file</Button>
              )}
              <Button onClick={() => open({ is: "change", id, path })}>Show the change</Button>
            </div>
          </li>
        ))}
      </ol>
    </div>
  );
}
