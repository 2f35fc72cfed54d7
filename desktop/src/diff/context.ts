// The unchanged lines around a file's hunks, which a patch leaves out.

import type { FileDiff, Hunk, Line } from "./patch";

// As many as a patch has after its last change, unless the file ends sooner.
const CONTEXT = 3;

/** What a person has opened of one file. */
export interface Context {
  /** All of the old version. */
  lines: string[];
  /** The number of the first line of each stretch that is shown. */
  opened: number[];
}

export function linesOf(base64: string): string[] {
  const bytes = Uint8Array.from(atob(base64), (each) => each.charCodeAt(0));
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  return text.replace(/\n$/, "").split("\n");
}

/** The number of the old line that follows the hunk. */
export const lineAfter = (hunk: Hunk) => hunk.old + hunk.lines.filter((line) => line.old).length;

export function mayGoOn({ hunks }: FileDiff): boolean {
  const last = hunks.at(-1)?.lines.slice(-CONTEXT) ?? [];
  return last.length === CONTEXT && last.every((line) => line.side === "same" && !line.noNewline);
}

/** The hunks with the opened stretches in them. Two that come to touch are one. */
export function widened(hunks: Hunk[], { lines, opened }: Context): Hunk[] {
  const found: Hunk[] = [];
  let [old, now] = [1, 1];
  const add = (line: Line) => found.at(-1)!.lines.push(line);
  function fill(upTo: number) {
    if (!found.length) found.push({ heading: "", old, new: now, lines: [] });
    while (old < upTo) add({ side: "same", text: lines[old - 1], old: old++, new: now++ });
  }
  for (const hunk of hunks) {
    if (opened.includes(old)) fill(hunk.old);
    else found.push({ ...hunk, lines: [] });
    hunk.lines.forEach(add);
    [old, now] = [lineAfter(hunk), hunk.new + hunk.lines.filter((line) => line.new).length];
  }
  if (opened.includes(old)) fill(lines.length + 1);
  return found;
}
