import { History, RotateCcw, TextSearch, Undo2 } from "lucide-react";
import { useMemo } from "react";
import type { Snapshot } from "../mcp/results";
import { Button } from "../parts/controls";
import { usePages } from "../parts/loading";
import { Empty, Failed, Loading, Trouble, Warnings } from "../parts/states";
import { restore, undo, useShell, type Place } from "../shell";
import { isUnder, leaves, notable } from "../wording";
import { Diff } from "./Diff";
import { withLines, type FileDiff } from "./patch";

interface Props {
  from: string;
  /** The files as they are now, if absent. */
  to?: string;
  paths?: string[];
  at?: Place;
  /** Given for one snapshot's own change. It names the ignored files, which a diff leaves out. */
  own?: Snapshot;
}

/** The difference between two states, with what can be done to each file. */
export function Changes({ from, to, paths, at, own }: Props) {
  const { api, open, showHistory } = useShell();
  const pages = usePages(
    (cursor?: string) => api.diff(from, to, paths, cursor),
    (page) => page.next_cursor,
    [from, to, paths],
  );
  const first = pages.value?.[0];
  const ignored = useMemo(
    () =>
      (own?.changes ?? []).filter(
        (each) => each.ignored && (!paths || paths.some((path) => isUnder(each.path, path))),
      ),
    [JSON.stringify([own?.id, paths])],
  );
  const files = useMemo(() => {
    const all = pages.value ?? [];
    const gaps = notable(first?.gaps ?? []);
    const unknown = gaps.map(({ path, detail }): FileDiff => {
      const about = { path, change: "unsaved", kind: "gap", ignored: false } as const;
      const note = `Cannot be compared: ${detail}.`;
      return { ...about, lines_added: null, lines_removed: null, hunks: [], note };
    });
    const listed = [...ignored, ...all.flatMap((page) => page.files)];
    const known = listed.filter(({ path }) => !gaps.some((gap) => gap.path === path));
    return [...unknown, ...withLines(leaves(known), all.map((page) => page.patch).join(""))];
  }, [pages.value, ignored]);

  if (!first) return pages.failure ? <Failed {...pages} failure={pages.failure} /> : <Loading />;

  const allListed = own && own.changes.length === own.change_count;

  function extras({ path, change, kind, hunks }: FileDiff) {
    const before = !own || change === "deleted";
    const version = before ? first!.from_id : first!.to_id!;
    const button = (icon: typeof Undo2, word: string, label: string, onClick: () => void) => (
      <Button icon={icon} label={label} look="quiet" onClick={onClick}>
        <span>{word}</span>
      </Button>
    );
    const [word, label] =
      change === "deleted"
        ? ["Bring back", "Bring back"]
        : ["Restore", `Restore this file as of ${version}`];
    return (
      <>
        {kind !== "gap" &&
          own &&
          change !== "deleted" &&
          button(Undo2, "Undo", "Undo in this file", () => open(undo(to!, "call", [path])))}
        {kind !== "gap" && button(RotateCcw, word, label, () => open(restore(version, [path])))}
        {button(History, "History", "History", () => showHistory(path))}
        {kind === "file" &&
          hunks.length > 0 &&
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
          key={JSON.stringify([from, to, paths])}
          files={files}
          total={pages.more ? first.file_count : files.length}
          more={pages.more}
          from={first.from_id}
          at={at}
          extras={extras}
        />
      ) : (
        <Empty title={own ? "No file changed." : "No difference."} />
      )}
    </>
  );
}
