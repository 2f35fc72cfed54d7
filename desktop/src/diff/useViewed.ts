import { useLayoutEffect, useState } from "react";
import { recall, remember } from "../parts/usePreference";
import type { FileDiff } from "./patch";

const KEPT = "viewed";
const MOST_KEPT = 2000;

// All views share them, also where the host has no storage.
let marks = new Set<string>();
const watchers = new Set<(marks: Set<string>) => void>();

function stored(): Set<string> {
  const text = recall(KEPT);
  return text === null ? marks : (marks = new Set(text.split("\n")));
}

/**
 * A mark is on a file's two versions, so it goes when the file changes again. Where a patch does
 * not name those, as for an ignored file, it is on `state`.
 */
export function useViewed(workspace: string, state: string) {
  const [known, setKnown] = useState(stored);
  useLayoutEffect(() => {
    watchers.add(setKnown);
    return () => void watchers.delete(setKnown);
  }, []);
  const markOf = (file: FileDiff) => JSON.stringify([workspace, file.path, file.blobs ?? state]);
  return {
    known,
    has: (file: FileDiff) => known.has(markOf(file)),
    set(file: FileDiff, viewed: boolean) {
      const others = [...stored()].filter((each) => each !== markOf(file));
      marks = new Set([...others.slice(-MOST_KEPT), ...(viewed ? [markOf(file)] : [])]);
      remember(KEPT, [...marks].join("\n"));
      for (const tell of watchers) tell(marks);
    },
  };
}
