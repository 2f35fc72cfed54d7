import { useMemo } from "react";
import { Diff } from "../diff/Diff";
import { parsePatch, type FileDiff } from "../diff/patch";
import { Badge, Button } from "../parts/controls";
import { Notice } from "../parts/states";
import { capital, count, leaves, oneLine } from "../wording";
import { stepsOf, type PlanHunk, type Review } from "./review";
import { byPath, ticks, type Tick } from "./ticks";
import { NOTHING, type Choosing } from "./useChoices";

const ACTIONS = {
  create: ["bring back", "good"],
  overwrite: ["overwrite", "info"],
  merge: ["merge", "info"],
  chmod: ["permissions", "info"],
  delete: ["delete", "bad"],
};
const CHANGED_DURING =
  "The command did not name this file, so a person may have saved it meanwhile.";

interface About {
  badges: string[][];
  /** What its tick stands for. None where nothing can be written. */
  paths: string[];
}

interface Props {
  review: Review;
  /** With it, each file and hunk has a tick. */
  choosing?: Choosing;
  frozen?: boolean;
}

/** What a plan does to each file, and first what it cannot do. */
export function PlanFiles({ review, choosing, frozen }: Props) {
  const [files, about] = useMemo(() => described(review), [review]);
  const hunks = useMemo(() => byPath(review.hunks), [review]);
  const ticked = useMemo(
    () =>
      choosing &&
      ticks(
        review,
        choosing.behind ? undefined : choosing.chosen,
        choosing.leftOut,
        choosing.setLeftOut,
      ),
    [review, choosing?.chosen, choosing?.behind, choosing?.leftOut],
  );
  const { plan } = review;
  const unlisted = plan.gap_count - plan.gaps.length;

  const tickOf = (file: FileDiff) => {
    const { paths } = about.get(file)!;
    return paths.length ? ticked?.file(paths) : undefined;
  };
  function lead(file: FileDiff) {
    const tick = tickOf(file);
    return tick && <Box tick={tick} name={oneLine(file.path)} frozen={frozen} />;
  }
  function badge(file: FileDiff) {
    const tie = tickOf(file)?.tie;
    return [...about.get(file)!.badges, ...(tie ? [[tie, "warn"]] : [])].map(([words, tone]) => (
      <Badge key={words} tone={tone}>
        {words}
      </Badge>
    ));
  }
  // The tick of a file with one hunk is that hunk's.
  const parts = (file: FileDiff) => {
    const own = (ticked && hunks.get(file.path)) || [];
    return own.length > 1 ? own : [];
  };
  function bar(file: FileDiff, at: number) {
    const hunk = parts(file)[at];
    const [tick, words] = [ticked!.hunk(hunk), hunkName(hunk, parts(file))];
    return (
      <label className="check">
        <Box tick={tick} name={`${words} of ${oneLine(file.path)}`} frozen={frozen} />
        {words}
        {tick.tie && <Badge tone="warn">{tick.tie}</Badge>}
      </label>
    );
  }

  const every = useMemo(() => [...about.values()].flatMap(({ paths }) => paths), [about]);
  const isAll = !choosing?.leftOut.paths.length && !choosing?.leftOut.hunks.length;
  const tools = choosing && files.length > 1 && (
    <Button
      look="quiet"
      disabled={frozen}
      onClick={() => choosing.setLeftOut(isAll ? { paths: every, hunks: [] } : NOTHING)}
    >
      {isAll ? "Untick all" : "Tick all"}
    </Button>
  );
  return (
    <>
      {!!unlisted && (
        <Notice tone="warn">Not listed: {count(unlisted, "more unsaved file")}.</Notice>
      )}
      {review.cut && <Notice tone="info">Only the first of the changed lines are shown.</Notice>}
      {!!files.length && (
        <Diff
          key={`${!!choosing}`}
          {...{ files, badge, lead, tools }}
          bars={{ lines: (file) => parts(file).map((hunk) => hunk.line), draw: bar }}
        />
      )}
    </>
  );
}

function Box({ tick, name, frozen }: { tick: Tick; name: string; frozen?: boolean }) {
  return (
    <input
      type="checkbox"
      className="tick"
      aria-label={name}
      checked={tick.on === true}
      ref={(box) => void (box && (box.indeterminate = tick.on === "some"))}
      disabled={frozen}
      onChange={tick.toggle}
    />
  );
}

function hunkName({ action, line }: PlanHunk, all: PlanHunk[]): string {
  if (action === "edit") return `Hunk at line ${line}`;
  if (action !== "replace") return action === "rename" ? "The name" : "The file";
  // Content with no lines is replaced whole too.
  return all.some((each) => each.action === "edit") ? "The permissions" : "Content or permissions";
}

function described({ plan, patch }: Review): [FileDiff[], Map<FileDiff, About>] {
  const parsed = new Map(parsePatch(patch).map((file) => [file.path, file]));
  const found = new Map<string, [FileDiff, About]>();
  function add(path: string, file: Partial<FileDiff>, about: About) {
    const counts = { lines_added: null, lines_removed: null };
    const blank = { path, change: "modified", kind: "file", ignored: false, ...counts } as const;
    found.set(path, [{ ...blank, hunks: [], ...file }, about]);
  }
  for (const { path, detail, last_saved_in: last } of plan.gaps) {
    const note = `Not saved: ${detail}.${last ? ` It was last saved in ${last}.` : ""}`;
    add(path, { note, urgent: true }, { badges: [["cannot be put back", "bad"]], paths: [] });
  }
  const all = stepsOf(plan);
  const ofGit = all.filter((step) => step.kind === "git");
  if (ofGit.length) {
    const note = ofGit.map((step) => `${capital(step.note ?? step.path)}.`).join(" ");
    const about = { badges: [["all or none", "info"]], paths: ofGit.map((step) => step.path) };
    add("git's own state", { note, kind: "git", urgent: true }, about);
  }
  const steps = all.filter((step) => step.kind !== "git");
  const listed = new Set(leaves(steps));
  for (const step of steps.filter((each) => listed.has(each) || each.action === "chmod")) {
    const { path, kind, ignored, action, note } = step;
    const file = parsed.get(path);
    const hidden = ignored ? "Git-ignored: its content is not shown." : undefined;
    const words = note === "changed during" ? CHANGED_DURING : note;
    const badges = [ACTIONS[action], ...(note === "changed during" ? [[note, "warn"]] : [])];
    add(
      path,
      { ...file, kind, ignored, note: words ?? file?.note ?? hidden },
      { badges, paths: [path] },
    );
  }
  const about = new Map(found.values());
  return [[...about.keys()], about];
}
