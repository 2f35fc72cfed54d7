import { useEffect, useReducer, useState } from "react";
import type { Filter } from "../mcp/api";
import { Trail } from "./trail";

/** Redraws at every move. `onTravel` is called for those that go back or forward. */
export function useTrail(filter: Filter, ownsAddress: boolean, onTravel: () => void): Trail {
  const [, redraw] = useReducer(() => ({}), {});
  const [trail] = useState(
    () =>
      new Trail(filter, ownsAddress, (byTravel) => {
        if (byTravel) onTravel();
        redraw();
      }),
  );
  useEffect(() => {
    if (!ownsAddress) return;
    addEventListener("popstate", trail.follow);
    return () => removeEventListener("popstate", trail.follow);
  }, []);
  return trail;
}
