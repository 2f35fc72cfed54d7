// Lays files out as the rows of one list.

import { paired } from "./pairing";
import type { FileDiff, Hunk, Line } from "./patch";
import { colourer, type Token } from "./syntax";
import { changedWords, type Range } from "./words";

/** A line, whose colours are worked out only if it is drawn. */
export interface Cell {
  line: Line;
  paint(): { tokens: Token[]; marks: Range[] };
}

export type Row = { key: string; file: FileDiff } & (
  | { is: "file"; open: boolean }
  | { is: "note" }
  | { is: "skipped"; count: number; heading: string }
  | { is: "line"; cell: Cell }
  | { is: "pair"; left?: Cell; right?: Cell }
);

/** `whole` is the old version's lines. With it, nothing is skipped. */
export function fileRows(file: FileDiff, sideBySide: boolean, whole?: string[]): Row[] {
  const rows: Row[] = [];
  const key = (place: string) => `${file.path}\0${place}`;
  // A file that only came or went has nothing to put beside it.
  const twoColumns = sideBySide && file.change === "modified";
  if (file.note) rows.push({ is: "note", key: key("note"), file });
  let next = 1;
  for (const hunk of whole ? [filled(file.hunks, whole)] : file.hunks) {
    if (hunk.old > next) {
      const { heading } = hunk;
      rows.push({ is: "skipped", key: key(`@${next}`), file, count: hunk.old - next, heading });
    }
    next = hunk.old + hunk.lines.filter((line) => line.old).length;
    const { cells, pairs } = align(file.path, hunk.lines);
    if (twoColumns) {
      for (const [left, right] of pairs) {
        const place = `${left?.line.old}|${right?.line.new}`;
        rows.push({ is: "pair", key: key(place), file, left, right });
      }
    } else {
      for (const cell of cells) {
        rows.push({ is: "line", key: key(`${cell.line.old} ${cell.line.new}`), file, cell });
      }
    }
  }
  return rows;
}

/** Puts each removed line beside the one that took its place. */
function align(path: string, lines: Line[]) {
  const [old, now]: string[][] = [[], []];
  const [colourOld, colourNew] = [colourer(path, old), colourer(path, now)];
  const partners = new Map<Line, Line>();
  const cells = lines.map((line): Cell => {
    const oldAt = line.side === "added" ? -1 : old.push(line.text) - 1;
    const newAt = line.side === "removed" ? -1 : now.push(line.text) - 1;
    let painted: ReturnType<Cell["paint"]>;
    const paint = () => {
      const other = partners.get(line);
      return (painted ??= {
        tokens: newAt < 0 ? colourOld(oldAt) : colourNew(newAt),
        marks: other && line.side !== "same" ? changedWords(line.text, other.text, line.side) : [],
      });
    };
    return { line, paint };
  });
  const pairs: [Cell?, Cell?][] = [];
  let [removed, added]: Cell[][] = [[], []];
  for (const cell of [...cells, undefined]) {
    if (cell && cell.line.side !== "same") {
      (cell.line.side === "added" ? added : removed).push(cell);
      continue;
    }
    for (const [left, right] of paired(removed, added, (each) => each.line.text)) {
      if (left && right) partners.set(left.line, right.line).set(right.line, left.line);
      pairs.push([left, right]);
    }
    [removed, added] = [[], []];
    if (cell) pairs.push([cell, cell]);
  }
  return { cells, pairs };
}

function filled(hunks: Hunk[], whole: string[]): Hunk {
  const lines: Line[] = [];
  let [old, now] = [1, 1];
  const fill = (upTo: number) => {
    while (old < upTo) lines.push({ side: "same", text: whole[old - 1], old: old++, new: now++ });
  };
  for (const hunk of hunks) {
    fill(hunk.old);
    for (const line of hunk.lines) {
      lines.push(line);
      if (line.old) old++;
      if (line.new) now++;
    }
  }
  fill(whole.length + 1);
  return { heading: "", old: 1, new: 1, lines };
}
