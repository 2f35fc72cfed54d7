import { useRef, useState, type ReactNode } from "react";
import type { Recovery } from "../mcp/results";
import { Badge, Button } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Notice, Prose, Warnings } from "../parts/states";
import { review, undo, useShell } from "../shell";
import { restoreCount } from "../useOverview";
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
  const { api, overview } = useShell();
  async function search() {
    const before = overview.status.latest;
    const found = await api.recover(output);
    return { found, known: [before, (await api.overview()).status.latest] };
  }
  // A search records what is new, so it follows undos and restores, and not a running call.
  const { value, failure, retry } = useLoaded(search, output, restoreCount(overview));
  const first = useRef<Recovery["suspects"][number]>(undefined);
  if (failure) return <Failed failure={failure} retry={retry} />;
  if (!value) return <Loading>Weighing the changes</Loading>;
  const { found, known } = value;
  const was = (first.current ??= found.suspects[0]);
  const isMended =
    was && !found.suspects.some(({ id, path }) => id === was.id && path === was.path);
  return (
    <Suspects found={found}>
      {isMended && !found.mended && (
        <Notice tone="good">
          {was.id} in <code>{oneLine(was.path)}</code> is no longer a suspect. Run the check again
          before you take back more.
        </Notice>
      )}
      {!known.includes(overview.status.latest) && (
        <Notice tone="info" action={<Button onClick={retry}>Look again</Button>}>
          Files have changed since this search.
        </Notice>
      )}
    </Suspects>
  );
}

function Suspects({ found, children }: { found: Recovery; children: ReactNode }) {
  const { open } = useShell();
  const { suspects, confidence, suggested_verify_command: verify } = found;
  return (
    <div className="scroller prose" role="region" aria-label="Suspects" tabIndex={0}>
      {children}
      {found.mended && <Notice tone="good">{found.mended}</Notice>}
      <Warnings of={found.warnings} />
      {!suspects.length && !found.mended && <Empty title="No recorded change explains this." />}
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
                <Button look="primary" onClick={() => open(review(found.plan!.id))}>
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
