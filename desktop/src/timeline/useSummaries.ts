import { useEffect, useMemo, useReducer } from "react";
import type { Api } from "../mcp/api";
import type { Overview, Prompt } from "../mcp/results";
import { restoreCount } from "../useOverview";
import type { Row } from "./rows";

// Rows that only fly past are not asked about.
const SETTLED_MS = 120;

/** For the prompts in view, what the store says of all their calls, loaded here or not. */
export function useSummaries(api: Api, overview: Overview, inView: Row[]) {
  const [, redraw] = useReducer(() => ({}), {});
  const state = useMemo(
    () => ({ known: new Map<string, { prompt?: Prompt; stamp: string }>(), busy: false }),
    [api],
  );
  const restores = useMemo(() => restoreCount(overview), [overview]);
  const news = useMemo(
    () => JSON.stringify([overview.version, overview.status.agents]),
    [overview],
  );
  const stale = inView.flatMap((row) => {
    if (row.is !== "prompt") return [];
    const had = state.known.get(row.key);
    // One that runs may end, or make calls that a filter hides, with no new row.
    const stamp = (prompt?: Prompt) =>
      `${row.events[0].id} ${restores} ${prompt?.running === false ? "" : news}`;
    return had?.stamp === stamp(had?.prompt) ? [] : [{ row, stamp }];
  });

  async function load() {
    state.busy = true;
    // A row does without its summary, and the view says what is wrong.
    const found = await api
      .prompts(stale.map(({ row }) => row.events[0].id))
      .catch(() => undefined);
    for (const { row, stamp } of stale) {
      const prompt = found?.[row.events[0].id];
      state.known.set(row.key, { prompt, stamp: stamp(prompt) });
    }
    state.busy = false;
    redraw();
  }
  useEffect(() => {
    if (!stale.length || state.busy) return;
    const timer = setTimeout(load, SETTLED_MS);
    return () => clearTimeout(timer);
  });
  return (row: Row) => state.known.get(row.key)?.prompt;
}
