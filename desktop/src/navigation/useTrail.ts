import { useCallback, useLayoutEffect, useState, useSyncExternalStore } from "react";
import type { Filter } from "../mcp/api";
import { Trail } from "./trail";

/** Redraws at every move, at once. `onTravel` is called for those that go back or forward. */
export function useTrail(filter: Filter, ownsAddress: boolean, onTravel: () => void): Trail {
  const [trail] = useState(() => new Trail(filter, ownsAddress));
  const watch = useCallback(
    (redraw: () => void) =>
      trail.watch((byTravel) => {
        if (byTravel) onTravel();
        redraw();
      }),
    [],
  );
  useSyncExternalStore(watch, () => trail.here);
  useLayoutEffect(() => {
    if (!ownsAddress) return;
    addEventListener("popstate", trail.follow);
    return () => removeEventListener("popstate", trail.follow);
  }, []);
  return trail;
}
