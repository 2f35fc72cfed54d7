import { diffWordsWithSpace } from "diff";

/** A start and an end. */
export type Range = [number, number];

const LONGEST_LINE = 2000;
const MOST_EDITS = 60;
// With less in common than this, marking words would mark nearly all of them.
const LEAST_SHARED = 0.35;

/** The parts of `text` that `other` lacks. `side` says which of the two `text` is. */
export function changedWords(text: string, other: string, side: "added" | "removed"): Range[] {
  if (text.length > LONGEST_LINE || other.length > LONGEST_LINE) return [];
  const [old, now] = side === "added" ? [other, text] : [text, other];
  const parts = diffWordsWithSpace(old, now, { maxEditLength: MOST_EDITS }) ?? [];
  const ranges: Range[] = [];
  let [at, shared] = [0, 0];
  for (const part of parts) {
    const end = at + part.value.length;
    if (part[side]) {
      const last = ranges.at(-1);
      if (last && !text.slice(last[1], at).trim()) last[1] = end;
      else ranges.push([at, end]);
    } else if (part.added || part.removed) {
      continue;
    } else {
      shared += visible(part.value);
    }
    at = end;
  }
  return shared >= LEAST_SHARED * Math.min(visible(old), visible(now)) ? ranges : [];
}

const visible = (text: string) => text.replace(/\s/g, "").length;
