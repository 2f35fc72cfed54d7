import type { Session } from "../mcp/results";
import { Badge, Button, Lines } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Failed, Loading } from "../parts/states";
import { useShell } from "../shell";
import { PromptMarks, sizeOf } from "../timeline/PromptLine";
import { baseName, count, oneLine, when } from "../wording";

const STATUSES = { working: "working", waiting: "waiting for you" };

/** Who is working on what, here and in the project's other worktrees and forks. */
export function SessionsView() {
  const { api, overview, visit } = useShell();
  const { value, failure, retry } = useLoaded(api.following.sessions, api.workspace, overview);
  const here = overview.status.workspace;
  return (
    <Panel title="Sessions, worktrees and forks">
      {failure && <Failed failure={failure} retry={retry} />}
      {!failure && !value && <Loading />}
      {value && (
        <div className="scroller prose" role="region" aria-label="Sessions" tabIndex={0}>
          <ul className="cards">
            {value.workspaces.map((root) => {
              const sessions = value.sessions.filter((each) => each.workspace === root);
              const branch = sessions[0]?.branch;
              return (
                <li key={root}>
                  <div className="actions">
                    <h3>{baseName(root)}</h3>
                    {branch && <span className="faint">on {oneLine(branch)}</span>}
                    <span className="faint stretch">{oneLine(root)}</span>
                    {root === here ? (
                      <Badge>here</Badge>
                    ) : (
                      <Button onClick={() => visit(root)}>Open</Button>
                    )}
                  </div>
                  {!sessions.length && !value.cut && <p className="faint">No agent worked here.</p>}
                  {sessions.map((each) => (
                    <Prompts key={`${each.agent} ${each.session}`} of={each} />
                  ))}
                </li>
              );
            })}
          </ul>
          {value.cut && <p className="faint">Older sessions are left out.</p>}
        </div>
      )}
    </Panel>
  );
}

function Prompts({ of }: { of: Session }) {
  const { overview, open, visit } = useShell();
  const show = (id: string) =>
    of.workspace === overview.status.workspace
      ? open({ is: "turn", id })
      : visit(of.workspace, { is: "turn", id });
  return (
    <div className="session">
      <div className="facts">
        <span className="agent">{oneLine(of.agent)}</span>
        <span>{oneLine(of.session)}</span>
        <span>{count(of.prompt_count, "prompt")}</span>
        {of.status !== "idle" && <Badge tone="info">{STATUSES[of.status]}</Badge>}
      </div>
      {of.prompts.map((prompt) => (
        <button
          type="button"
          key={prompt.turn}
          disabled={!prompt.id}
          onClick={() => show(prompt.id!)}
        >
          <span className={`stretch ${prompt.id ? "link" : ""}`}>
            {oneLine(prompt.prompt ?? "No prompt was recorded")}
          </span>
          <span className="facts">
            {sizeOf(prompt)}
            <Lines added={prompt.lines_added} removed={prompt.lines_removed} />
            <PromptMarks prompt={{ ...prompt, running: false }} />
            <time>{when(prompt.time)}</time>
          </span>
        </button>
      ))}
    </div>
  );
}
