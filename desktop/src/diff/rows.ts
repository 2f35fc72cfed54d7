// Lays files out as the rows of one list.

import { lineAfter, mayGoOn, widened, type Context } from "./context";
import { isImage } from "./Images";
import { paired } from "./pairing";
import { BINARY, type FileDiff, type Line } from "./patch";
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
  | { is: "bar"; index: number }
  | { is: "images" }
  // At the end of a file, the count is not known until the file has been read.
  | { is: "skipped"; from: number; count?: number; heading: string }
  | { is: "line"; cell: Cell }
  | { is: "pair"; left?: Cell; right?: Cell }
);

export interface Layout {
  sideBySide: boolean;
  /** Whether its versions can be read, and all of its patch has been. */
  readable: boolean;
  context?: Context;
}

export function fileRows(file: FileDiff, { sideBySide, readable, context }: Layout): Row[] {
  const rows: Row[] = [];
  const key = (place: string) => `${file.path}\0${place}`;
  // A file that only came or went has nothing to put beside it.
  const twoColumns = sideBySide && file.change === "modified";
  const pictured = readable && isImage(file);
  if (pictured) rows.push({ is: "images", key: key("images"), file });
  if (file.note && !(pictured && file.note === BINARY))
    rows.push({ is: "note", key: key("note"), file });
  let next = 1;
  for (const hunk of context ? widened(file.hunks, context) : file.hunks) {
    if (hunk.old > next) {
      const { heading } = hunk;
      rows.push({
        is: "skipped",
        key: key(`@${next}`),
        file,
        from: next,
        count: hunk.old - next,
        heading,
      });
    }
    next = lineAfter(hunk);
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
  const count = context && context.lines.length + 1 - next;
  if (readable && (count === undefined ? mayGoOn(file) : count > 0)) {
    rows.push({ is: "skipped", key: key("end"), file, from: next, count, heading: "" });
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
