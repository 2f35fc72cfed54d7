import { Stethoscope } from "lucide-react";
import type { Run } from "../mcp/results";
import { Button } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading } from "../parts/states";
import { restore, useShell } from "../shell";
import { Outcome } from "../timeline/EventLine";
import { headline, printable } from "../wording";
import { Facts } from "./Facts";

const COLOURS = /\x1b\[[0-9;]*[A-Za-z]|\r(?=\n)/g;

/** A call that changed nothing, such as a test. */
export function RunView({ id }: { id: string }) {
  const { api } = useShell();
  const { value, failure, retry } = useLoaded(() => api.run(id), id);
  if (value) return <Ran run={value} />;
  return (
    <Panel title="Call">{failure ? <Failed failure={failure} retry={retry} /> : <Loading />}</Panel>
  );
}

function Ran({ run }: { run: Run }) {
  const { api, open } = useShell();
  const output = useLoaded(async () => (api.approves ? api.output(run.id) : ""), run.id);
  const text = output.value?.replace(COLOURS, "");
  const about = (
    <>
      <Facts of={run}>
        <span>exit status {run.exit_status ?? "unknown"}</span>
        <Outcome event={run} />
        {run.elsewhere.map((root) => (
          <span key={root}>wrote in {printable(root)}, which has its own timeline</span>
        ))}
      </Facts>
      <div className="actions">
        {run.verdict === "failed" && (
          <Button
            icon={Stethoscope}
            look="primary"
            disabled={text === undefined && !output.failure}
            onClick={() => open({ is: "recover", failure: text })}
          >
            Find the cause
          </Button>
        )}
        {run.snapshot && (
          <>
            <Button shortcut="r" onClick={() => open(restore(run.snapshot!))}>
              Restore to when it ran
            </Button>
            <Button shortcut="c" onClick={() => open({ is: "compare", from: run.snapshot! })}>
              Compare
            </Button>
          </>
        )}
      </div>
    </>
  );
  return (
    <Panel title={<span className="mono">{printable(headline(run))}</span>} about={about}>
      {output.failure ? (
        <Failed failure={output.failure} retry={output.retry} />
      ) : text === undefined ? (
        <Loading />
      ) : text ? (
        <pre
          className="scroller output"
          role="region"
          aria-label="The end of its output"
          tabIndex={0}
        >
          {printable(text)}
        </pre>
      ) : (
        <Empty title="It changed no file.">
          <p>{api.approves ? "No output was kept." : "Output is not shown inside a chat."}</p>
        </Empty>
      )}
    </Panel>
  );
}
