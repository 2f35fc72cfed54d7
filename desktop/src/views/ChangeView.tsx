import { GitCompareArrows, MessageSquareText, Redo2, RotateCcw } from "lucide-react";
import { TextSearch, Undo2 } from "lucide-react";
import { useState } from "react";
import { Changes } from "../diff/Changes";
import { Button } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Narrowed } from "../parts/Narrowed";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Notice, Warnings } from "../parts/states";
import { redo, restore, undo, useShell, type Place } from "../shell";
import { Marks } from "../timeline/EventLine";
import { author, capital, count, headline, isUnder, printable } from "../wording";
import { Facts } from "./Facts";
import { GitChanges } from "./GitChanges";

const LISTED_OUTSIDE = 5;

/** One snapshot: its cause, its own change, and the ways back. */
export function ChangeView({ id, at, path }: { id: string; at?: Place; path?: string }) {
  const { api, overview, filter, open } = useShell();
  const loaded = useLoaded(() => api.snapshot(id), id, overview.version);
  const [everything, setEverything] = useState(false);
  const snapshot = loaded.value;
  if (!snapshot) {
    const { failure, retry } = loaded;
    return (
      <Panel title={id}>{failure ? <Failed failure={failure} retry={retry} /> : <Loading />}</Panel>
    );
  }
  // The names that the wanted file has in this change: two, if it was renamed here.
  const wanted = everything ? [] : path ? [path] : filter.names;
  const named = wanted.filter((name) => snapshot.changes.some((each) => isUnder(each.path, name)));
  const isUnlisted =
    snapshot.changes.length < snapshot.change_count ||
    snapshot.changes.some((each) => each.path === ".");
  const paths = named.length ? named : isUnlisted && wanted.length ? wanted : undefined;
  const only = paths?.[0];
  const { cause, change_count, undone, state, changes, elsewhere } = snapshot;
  const isFirst = snapshot.title === "first snapshot";
  const hasActed = change_count + elsewhere.length + snapshot.git.length > 0;
  const canUndo = hasActed && cause !== "safety" && !isFirst;
  const canRedo = state !== "standing" && cause !== "restore";
  const isFile = changes.some((each) => each.path === only && each.kind === "file");
  const restoring = only ? `Restore ${isFile ? "file" : "path"}` : "Restore";
  const isPartly = state === "partly undone";
  const whole = cause === "call" ? "Undo call" : "Undo change";
  const undoing = cause === "restore" ? "Redo" : isPartly ? "Undo the rest" : whole;
  const outside = snapshot.changes_elsewhere.filter((each) => each.kind !== "folder");
  const warnings = [
    ...snapshot.not_covered.map((what) => `Not covered: ${what}`),
    ...elsewhere.map((root) => `It wrote in ${root}. An undo takes that back too.`),
    ...outside.slice(0, LISTED_OUTSIDE).map((each) => `${capital(each.change)}: ${each.path}`),
    ...(outside.length > LISTED_OUTSIDE ? ["And more outside this workspace."] : []),
  ];

  const about = (
    <>
      <Facts of={snapshot} who={author(snapshot)}>
        <span className="id">{snapshot.id}</span>
        <Marks snapshot={snapshot} />
      </Facts>
      <div className="actions">
        {canRedo && (
          <Button
            icon={Redo2}
            look={undone ? "primary" : undefined}
            shortcut={undone ? "u" : undefined}
            title="Bring back what was undone of this change"
            onClick={() => open(redo(id))}
          >
            Redo
          </Button>
        )}
        {canUndo && !(canRedo && undone) && (
          <Button
            icon={cause === "restore" ? Redo2 : Undo2}
            look={undone || snapshot.divider ? undefined : "primary"}
            shortcut="u"
            title="Take back this change alone, and keep all later work"
            onClick={() => open(undo(id))}
          >
            {undoing}
          </Button>
        )}
        {cause === "call" && (
          <Button
            shortcut="U"
            title="Take back all the work for this prompt"
            onClick={() => open(undo(id, "turn"))}
          >
            Undo turn
          </Button>
        )}
        <Button
          icon={RotateCcw}
          shortcut="r"
          title="Put files back as they were just after this"
          onClick={() => open(restore(id, paths))}
        >
          {restoring} to after
        </Button>
        {canUndo && (
          <Button
            shortcut="R"
            title="Put files back as they were just before this"
            onClick={() => open(restore(`${id}^`, paths))}
          >
            {restoring} to before
          </Button>
        )}
        <Button
          icon={GitCompareArrows}
          shortcut="c"
          onClick={() => open({ is: "compare", from: id })}
        >
          Compare
        </Button>
        {cause === "call" && (
          <Button icon={MessageSquareText} onClick={() => open({ is: "turn", id })}>
            Whole prompt
          </Button>
        )}
        {isFile && (
          <Button icon={TextSearch} onClick={() => open({ is: "blame", path: only! })}>
            Blame
          </Button>
        )}
      </div>
      {isPartly && (
        <Notice tone="info">Part of this has been undone. Below is all that it did.</Notice>
      )}
      <GitChanges of={snapshot.git.map((did) => ({ did }))} />
      <Warnings of={warnings} />
      {paths && change_count > paths.length && (
        <Narrowed by={{ path: only }} showAll={() => setEverything(true)}>
          , of {count(snapshot.file_count, "changed file")}
        </Narrowed>
      )}
    </>
  );
  const title = printable(headline(snapshot));
  return (
    <Panel title={snapshot.command ? <span className="mono">{title}</span> : title} about={about}>
      {isFirst ? (
        <Empty title="Recording starts here.">
          <p>What the files held before this is not known.</p>
        </Empty>
      ) : (
        <Changes of={{ id: `${id}^`, to: id }} path={only} at={at} own={snapshot} />
      )}
    </Panel>
  );
}
