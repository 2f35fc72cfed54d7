import { SquareTerminal, Undo2 } from "lucide-react";
import { useState } from "react";
import { Changes } from "../diff/Changes";
import type { WholePrompt } from "../mcp/results";
import { CommandLine } from "../parts/CommandLine";
import { Button, Lines } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Narrowed } from "../parts/Narrowed";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Notice } from "../parts/states";
import { restore, undo, useShell } from "../shell";
import { PromptMarks, sizeOf } from "../timeline/PromptLine";
import { restoreCount } from "../useOverview";
import { count, oneLine, printable } from "../wording";
import { Facts } from "./Facts";
import { GitChanges } from "./GitChanges";

/** All the work for the prompt that the call `id` belongs to, or only that of its `subagent`. */
export function TurnView({ id, subagent }: { id: string; subagent?: string }) {
  const { api, overview, filter, open } = useShell();
  const { value: prompt, failure, retry } = useLoaded(() => api.prompt(id), id, overview);
  const [everything, setEverything] = useState(false);
  const [withCommands, setWithCommands] = useState(false);
  if (!prompt) {
    return (
      <Panel title="Prompt">
        {failure ? <Failed failure={failure} retry={retry} /> : <Loading />}
      </Panel>
    );
  }
  const { first } = prompt;
  const path = everything ? undefined : filter.path;
  const undone = prompt.state === "undone";
  const isPartly = prompt.state === "partly undone";
  const about = (
    <>
      <Facts of={prompt} quiet>
        <span>
          {subagent && "whole prompt: "}
          {sizeOf(prompt)}
        </span>
        <Lines added={prompt.lines_added} removed={prompt.lines_removed} />
        <PromptMarks prompt={prompt} />
      </Facts>
      {first && (
        <div className="actions">
          {!undone && (
            <Button
              icon={Undo2}
              look="primary"
              shortcut="u"
              onClick={() => open(subagent ? undo(id, "subagent") : undo(prompt.id!, "turn"))}
            >
              {subagent ? "Undo subagent" : isPartly ? "Undo the rest" : "Undo turn"}
            </Button>
          )}
          <Button onClick={() => open(undo(prompt.id!, "session"))}>Undo session</Button>
          <Button shortcut="R" onClick={() => open(restore(`${first}^`))}>
            Restore to before
          </Button>
          <Button
            icon={SquareTerminal}
            aria-expanded={withCommands}
            onClick={() => setWithCommands(!withCommands)}
          >
            Commit or fork
          </Button>
        </div>
      )}
      {first && withCommands && (
        <>
          <CommandLine line={prompt.commit_command!}>Commit this prompt's work alone</CommandLine>
          <CommandLine line={prompt.fork_command!}>Try it again in a new folder</CommandLine>
        </>
      )}
      <GitChanges of={prompt.git} />
      <Subagents prompt={prompt} chosen={subagent} />
      <Elsewhere prompt={prompt} />
      {isPartly && <Notice tone="info">Part of this work has been undone.</Notice>}
      {undone && <Notice tone="info">This work has been undone. Below is what it did.</Notice>}
      {first && <Narrowed by={{ path }} showAll={() => setEverything(true)} />}
    </>
  );
  return (
    <Panel title={printable(prompt.prompt ?? "No prompt was recorded")} about={about}>
      {first ? (
        <Changes
          of={subagent ? { id, scope: "subagent", undone } : { id: first, scope: "turn", undone }}
          path={path}
          version={`${prompt.id} ${restoreCount(overview)}`}
        />
      ) : (
        <Empty title={`Its calls have changed no file${prompt.running ? " so far" : ""}.`} />
      )}
    </Panel>
  );
}

function Subagents({ prompt, chosen }: { prompt: WholePrompt; chosen?: string }) {
  const { replace } = useShell();
  if (!prompt.subagents.length) return null;
  return (
    <div className="actions parts" role="group" aria-label="Whose work">
      <Button aria-pressed={!chosen} onClick={() => replace({ is: "turn", id: prompt.first! })}>
        Whole prompt
      </Button>
      {prompt.subagents.map(({ id, name, snapshot, calls }) => (
        <Button
          key={id}
          aria-pressed={chosen === id}
          onClick={() => replace({ is: "turn", id: snapshot, subagent: id })}
        >
          ↳ {oneLine(name ?? "subagent").slice(0, 24)}, {count(calls, "call")}
        </Button>
      ))}
    </div>
  );
}

function Elsewhere({ prompt }: { prompt: WholePrompt }) {
  const { open } = useShell();
  if (!prompt.elsewhere.length) return null;
  return (
    <Notice tone="warn">
      It also wrote in {oneLine(prompt.elsewhere.join(", "))}. That is not in this diff, and an undo
      takes it back too.
      {prompt.changes_elsewhere.map(({ id, path, change }) => (
        <div key={`${id} ${path}`}>
          <button type="button" className="link mono" onClick={() => open({ is: "change", id })}>
            {oneLine(path)}
          </button>{" "}
          {change}
        </div>
      ))}
      {prompt.more_elsewhere && <div>And more.</div>}
    </Notice>
  );
}
