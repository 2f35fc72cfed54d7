import { useMemo } from "react";
import type { Api, Filter } from "../mcp/api";
import type { Overview } from "../mcp/results";
import type { Failure } from "../mcp/transport";
import { useLoaded } from "../parts/loading";

/** The filters as they apply. `path` is absent unless what was typed means one path. */
export interface Narrowing extends Filter {
  typed?: string;
  /** All that the file has been called, `path` first. */
  names: string[];
  /** The paths that may be meant, where none or several are. */
  choices: string[];
  pending: boolean;
  failure?: Failure;
}

/** Finds the file behind a bare name, or behind one that it no longer has. */
export function useNarrowing(api: Api, { session, path: typed }: Filter, overview?: Overview) {
  const wanted = overview?.spans.length ? typed : undefined;
  const { value, failure } = useLoaded(
    async () => (wanted ? api.names(wanted) : undefined),
    [api.workspace, wanted],
    wanted && overview?.status.snapshot_count,
  );
  const pending = !!wanted && !value && !failure;
  return useMemo((): Narrowing => {
    const { names = [], choices = [] } = value ?? {};
    return { session, typed, path: names[0], names, choices, pending, failure };
  }, [session, typed, JSON.stringify(value), pending, failure]);
}
