import { History, RotateCcw, TextSearch, Undo2 } from "lucide-react";
import { useMemo } from "react";
import type { Side, Subject } from "../mcp/api";
import type { Snapshot } from "../mcp/results";
import { Button } from "../parts/controls";
import { usePages } from "../parts/loading";
import { Empty, Failed, Loading, Trouble, Warnings } from "../parts/states";
import { restore, undo, useShell, type Place } from "../shell";
import { isUnder, leaves, notable, oneLine } from "../wording";
import { Diff } from "./Diff";
import { withLines, type FileDiff } from "./patch";
import { undoBars } from "./UndoHunk";

interface Props {
  of: Subject;
  /** Only this file, under all of its names, or this folder. */
  path?: string;
  at?: Place;
  /** Given for one snapshot's own change. It names the ignored files, which a diff leaves out. */
  own?: Snapshot;
  /** When it changes, the diff is read again. */
  version?: unknown;
}

/** A piece of work, or the difference between two states, with what can be done to each file. */
export function Changes({ of, path: only, at, own, version }: Props) {
  const { api, open, showHistory } = useShell();
  const pages = usePages(
    (cursor: string | undefined, again) =>
      (again || of.scope ? api.following : api).diff(of, only, cursor),
    (page) => page.next_cursor,
    [of, only],
    version,
  );
  const first = pages.value?.[0];
  const ignored = useMemo(
    () =>
      (own?.changes ?? []).filter((each) => each.ignored && (!only || isUnder(each.path, only))),
    [own?.id, only],
  );
  const files = useMemo(() => {
    const all = pages.value ?? [];
    const gaps = notable(first?.gaps ?? []);
    const listed = [...ignored, ...all.flatMap((page) => page.files)];
    const deleted = [...(own?.changes ?? []), ...listed].filter(
      (each) => each.change === "deleted",
    );
    const gone = new Set(deleted.map((each) => each.path));
    const unknown = gaps.map(({ path, detail }): FileDiff => {
      const change = gone.has(path) ? "deleted" : "unsaved";
      const about = { path, change, kind: "gap", ignored: false } as const;
      const note = `${gone.has(path) ? "It had not been saved" : "Cannot be compared"}: ${detail}.`;
      return { ...about, lines_added: null, lines_removed: null, hunks: [], note };
    });
    const known = listed.filter(({ path }) => !gaps.some((gap) => gap.path === path));
    return [...unknown, ...withLines(leaves(known), all.map((page) => page.patch).join(""))];
  }, [pages.value, ignored]);

  if (!first) return pages.failure ? <Failed {...pages} failure={pages.failure} /> : <Loading />;

  const unchanged = own || of.scope ? "No file changed" : "No difference";
  // A warning may name private files that did change.
  const nothing = first.warnings.length ? "Nothing else to show" : unchanged;
  const allListed = own && own.changes.length === own.change_count;

  // A time or a label may come to mean another state, and an id does not.
  const fixed = of.scope ? of : { id: first.from_id, to: first.to_id ?? undefined };
  const read = (file: FileDiff, side: Side) =>
    api.following.content(fixed, (side === "before" && file.renamed_from) || file.path, side);

  const isWork = own ? !own.undone : of.scope && !of.undone;

  function extras({ path, renamed_from, change, kind, hunks }: FileDiff) {
    const paths = renamed_from ? [renamed_from, path] : [path];
    // Always the diff's left side.
    const state = first!.from_id;
    const button = (icon: typeof Undo2, word: string, label: string, onClick: () => void) => (
      <Button icon={icon} label={label} look="quiet" onClick={onClick}>
        <span>{word}</span>
      </Button>
    );
    const label =
      change === "deleted" ? "Bring back" : `Restore file to ${own || of.scope ? "before" : state}`;
    return (
      <>
        {kind !== "gap" &&
          isWork &&
          change !== "deleted" &&
          button(Undo2, "Undo", "Undo in this file", () =>
            open(undo(own?.id ?? of.id, of.scope, paths)),
          )}
        {kind !== "gap" && button(RotateCcw, label, label, () => open(restore(state, paths)))}
        {button(History, "History", "History", () => showHistory(path))}
        {kind === "file" &&
          (hunks.length > 0 || renamed_from) &&
          change !== "deleted" &&
          button(TextSearch, "Blame", "Blame", () => open({ is: "blame", path }))}
      </>
    );
  }

  return (
    <>
      <Warnings
        of={first.warnings.filter((each) => !(allListed && each.includes("git-ignored")))}
      />
      <Trouble {...pages} />
      {files.length ? (
        <Diff
          key={JSON.stringify([of, only])}
          files={files}
          total={pages.more ? first.file_count : files.length}
          more={pages.more}
          read={read}
          reviewing={first.from_id}
          listed={!own}
          at={at}
          extras={extras}
          bars={isWork ? undoBars(own?.id ?? of.id, of.scope) : undefined}
        />
      ) : (
        <Empty title={`${nothing}${only ? ` in ${oneLine(only)}` : ""}.`} />
      )}
    </>
  );
}
