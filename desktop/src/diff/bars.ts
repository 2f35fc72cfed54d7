// Rows with a control in them, which stand among a file's lines.

import type { ReactNode } from "react";
import type { FileDiff } from "./patch";
import type { Row } from "./rows";

export interface Bars {
  /** In order, the lines of the old version above which they stand. */
  lines(file: FileDiff): number[];
  draw(file: FileDiff, index: number): ReactNode;
}

export function withBars(file: FileDiff, rows: Row[], lines: number[] = []): Row[] {
  if (!lines.length) return rows;
  const found: Row[] = [];
  let [index, next] = [0, 1];
  function place(upTo: number) {
    for (; index < lines.length && lines[index] <= upTo; index++)
      found.push({ is: "bar", key: `${file.path}\0bar ${index}`, file, index });
  }
  for (const row of rows) {
    if (row.is === "skipped") next = row.from + (row.count ?? 0);
    if (row.is === "line" || row.is === "pair") {
      // An added line stands above the old line that follows it.
      const old = (row.is === "line" ? row.cell : row.left)?.line.old;
      place(old ?? next);
      if (old) next = old + 1;
    }
    found.push(row);
  }
  place(Infinity);
  return found;
}
