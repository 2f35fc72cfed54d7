import { useMemo } from "react";
import { Diff } from "../diff/Diff";
import { parsePatch, type FileDiff } from "../diff/patch";
import type { Plan, Step } from "../mcp/results";
import { Badge } from "../parts/controls";
import { useLoaded } from "../parts/loading";
import { Loading, Notice, Trouble } from "../parts/states";
import { useShell } from "../shell";
import { capital, count, leaves } from "../wording";

const ACTIONS = {
  create: ["bring back", "good"],
  overwrite: ["overwrite", "info"],
  merge: ["merge", "info"],
  chmod: ["permissions", "info"],
  delete: ["delete", "bad"],
};
const CHANGED_DURING =
  "The command did not name this file, so a person may have saved it meanwhile.";

/** What a plan does to each path, and first what it cannot do. */
export function PlanFiles({ plan }: { plan: Plan }) {
  const { api } = useShell();
  const loaded = useLoaded(() => api.planDiff(plan.id), plan.id);
  const { files, badges } = useMemo(
    () => described(plan, loaded.value?.patch ?? ""),
    [plan, loaded.value],
  );
  if (!loaded.value && !loaded.failure) return <Loading />;
  const { writes, deletes, conflicts, gaps } = plan;
  const total = plan.write_count + plan.delete_count + plan.conflict_count + plan.gap_count;
  const unlisted = total - writes.length - deletes.length - conflicts.length - gaps.length;
  const badge = (file: FileDiff) =>
    badges.get(file)!.map(([words, tone]) => (
      <Badge key={words} tone={tone}>
        {words}
      </Badge>
    ));
  return (
    <>
      <Trouble {...loaded} />
      {!!unlisted && (
        <Notice tone="warn">The plan has {count(unlisted, "more path")} than fit here.</Notice>
      )}
      {loaded.value?.cut && (
        <Notice tone="info">Only the first of the changed lines are shown.</Notice>
      )}
      {!!files.length && <Diff files={files} badge={badge} />}
    </>
  );
}

function described(plan: Plan, patch: string) {
  const parsed = new Map(parsePatch(patch).map((file) => [file.path, file]));
  const badges = new Map<FileDiff, string[][]>();
  function add(path: string, about: Partial<FileDiff>, ...marks: string[][]) {
    const counts = { lines_added: null, lines_removed: null };
    const blank: FileDiff = {
      path,
      change: "modified",
      kind: "file",
      ignored: false,
      hunks: [],
      ...counts,
    };
    badges.set({ ...blank, ...about }, marks);
  }
  for (const { path, reason } of plan.conflicts) {
    const fate = plan.writes.some((step) => step.path === path) ? "Only in part" : "Left alone";
    add(path, { note: `${fate}: ${reason}.`, urgent: true }, ["conflict", "warn"]);
  }
  for (const { path, detail, last_saved_in: last } of plan.gaps) {
    const note = `${capital(detail)}.${last ? ` It was last saved in ${last}.` : ""}`;
    add(path, { note, urgent: true }, ["not saved", "warn"]);
  }
  const steps: Step[] = leaves([...plan.writes, ...plan.deletes]);
  for (const { path, kind, ignored, action, note } of steps) {
    const file = parsed.get(path);
    const hidden = ignored ? "Git-ignored: its content is not shown." : undefined;
    const words = note === "changed during" ? CHANGED_DURING : note;
    const marks = [ACTIONS[action], ...(note === "changed during" ? [[note, "warn"]] : [])];
    add(path, { ...file, kind, ignored, note: words ?? file?.note ?? hidden }, ...marks);
  }
  return { files: [...badges.keys()], badges };
}
