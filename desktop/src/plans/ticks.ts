// Which files and hunks are ticked. A tick shows what Apply would write, and not only what was
// wished: hunks that need each other go together, or stay together.

import { stepsOf, type LeftOut, type PlanHunk, type Review } from "./review";

export interface Tick {
  /** Whether the plan has all of it, some, or none. */
  on: boolean | "some";
  /** Why that is not what was wished. */
  tie?: string;
  toggle(): void;
}

const NEEDED = "goes with something that is ticked";
const HELD = "stays with something that is not ticked";

export function byPath(hunks: PlanHunk[]): Map<string, PlanHunk[]> {
  const found = new Map<string, PlanHunk[]>();
  for (const hunk of hunks) {
    if (!found.has(hunk.path)) found.set(hunk.path, []);
    found.get(hunk.path)!.push(hunk);
  }
  return found;
}

/** Without `chosen`, which is still being planned, the ticks are as they were wished. */
export function ticks(
  whole: Review,
  chosen: Review | undefined,
  leftOut: LeftOut,
  setLeftOut: (leftOut: LeftOut) => void,
) {
  const hunksOf = byPath(whole.hunks);
  const leftPaths = new Set(leftOut.paths);
  const leftHunks = new Set(leftOut.hunks.map(([, id]) => id));
  // A restore's hunks are worked out again for each part, so their ids may differ.
  const nameOf = (hunk: PlanHunk) => (whole.decides ? hunk.id : `${hunk.line} ${hunk.path}`);
  const goingPaths = chosen && new Set(stepsOf(chosen.plan).map((step) => step.path));
  const goingHunks = chosen && new Set(chosen.hunks.map(nameOf));
  const isWished = (hunk: PlanHunk) => !leftPaths.has(hunk.path) && !leftHunks.has(hunk.id);
  const goes = (hunk: PlanHunk) => goingHunks?.has(nameOf(hunk)) ?? isWished(hunk);
  const tie = (wished: boolean, on: boolean) => (wished === on ? undefined : on ? NEEDED : HELD);

  /** For these paths, in place of what was left out of them. */
  function leave(paths: string[], wholly: boolean, hunks: PlanHunk[] = []) {
    const own = new Set(paths);
    setLeftOut({
      paths: [...leftOut.paths.filter((path) => !own.has(path)), ...(wholly ? paths : [])],
      hunks: [
        ...leftOut.hunks.filter(([path]) => !own.has(path)),
        ...hunks.map(({ path, id }): [string, string] => [path, id]),
      ],
    });
  }

  return {
    /** One file, or all of git's paths. */
    file(paths: string[]): Tick {
      const hunks = hunksOf.get(paths[0]) ?? [];
      const wished = !leftPaths.has(paths[0]);
      const on = goingPaths ? paths.some((path) => goingPaths.has(path)) : wished;
      return {
        on: on && hunks.length > 1 && !hunks.every(goes) ? "some" : on,
        tie: tie(wished, on),
        toggle: () => leave(paths, wished && hunks.every(isWished)),
      };
    },
    hunk(hunk: PlanHunk): Tick {
      const all = hunksOf.get(hunk.path)!;
      function toggle() {
        const left = all.filter((each) => isWished(each) === (each.id === hunk.id));
        leave([hunk.path], left.length === all.length, left.length < all.length ? left : []);
      }
      return { on: goes(hunk), tie: tie(isWished(hunk), goes(hunk)), toggle };
    },
  };
}
