import { useEffect, useMemo, useReducer } from "react";
import type { Api } from "../mcp/api";
import type { Entry, Listing, Overview, Span } from "../mcp/results";
import { asFailure, type Failure } from "../mcp/transport";
import type { Narrowing } from "../navigation/useNarrowing";
import { restoreCount } from "../useOverview";

export const instant = (time: string) => Date.parse(time);

/** The part of the timeline that has been read: unbroken, from some point back. */
class Stretch {
  listing?: Listing;
  failure?: Failure;
  private queue = Promise.resolve();
  private pending = 0;

  constructor(
    private readonly page: (cursor: string) => Promise<Listing>,
    private readonly changed: () => void,
  ) {}

  /** Reads from a newer point until it meets what is known. With `again`, reads that anew too. */
  reachUp(cursor: string, again: boolean) {
    this.enqueue(async () => {
      const known = this.listing;
      const until = known?.snapshots.at(again ? -1 : 0);
      let fresh = await this.page(cursor);
      const short = () => instant(fresh.snapshots.at(-1)?.time ?? "") > instant(until?.time ?? "");
      while (fresh.next_cursor && short())
        fresh = joined(fresh, await this.page(fresh.next_cursor));
      if (!known || !until || !fresh.next_cursor) return fresh;
      // What the fresh pages should have listed and did not has been pruned.
      const oldest = instant(fresh.snapshots.at(-1)?.time ?? "");
      const snapshots = known.snapshots.filter((each) => instant(each.time) <= oldest);
      const all = joined(fresh, { ...known, snapshots });
      return all.snapshots.length > fresh.snapshots.length
        ? all
        : { ...all, next_cursor: fresh.next_cursor };
    });
  }

  reachDown = () => {
    if (this.pending || this.failure || !this.listing?.next_cursor) return;
    this.enqueue(async () => joined(this.listing!, await this.page(this.listing!.next_cursor!)));
  };

  private enqueue(read: () => Promise<Listing>) {
    this.pending++;
    this.queue = this.queue.then(async () => {
      try {
        this.listing = await read();
        this.failure = undefined;
      } catch (error) {
        this.failure = asFailure(error);
      }
      this.pending--;
      this.changed();
    });
  }
}

function joined(newer: Listing, older: Listing): Listing {
  function both<Item extends Entry>(first: Item[], second: Item[]) {
    const seen = new Set(first.map((each) => each.id));
    return [...first, ...second.filter((each) => !seen.has(each.id))];
  }
  const runs = both(newer.runs, older.runs);
  return { ...older, snapshots: both(newer.snapshots, older.snapshots), runs };
}

/** The list starts at the end of `start`, or else now. A new `jump` forgets what was read. */
export function useStretch(
  api: Api,
  filter: Narrowing,
  overview: Overview,
  jump: number,
  start?: Span,
) {
  const [, redraw] = useReducer(() => ({}), {});
  const [tries, retry] = useReducer((count) => count + 1, 0);
  const { stretch, seen } = useMemo(
    () => ({
      stretch: new Stretch((cursor) => api.list(filter, cursor), redraw),
      seen: { restores: 0, snapshots: 0 },
    }),
    [api, filter.typed, filter.path, filter.session, jump],
  );
  // Always a cursor: a listing without one records what a running call has done so far.
  const cursor =
    filter.typed && !filter.path ? undefined : (start ?? overview.spans.at(-1))?.cursor;
  useEffect(() => {
    const restores = restoreCount(overview);
    const snapshots = overview.status.snapshot_count;
    // A restore marks older snapshots as undone, and pruning removes some.
    if (cursor) stretch.reachUp(cursor, restores !== seen.restores || snapshots < seen.snapshots);
    Object.assign(seen, { restores, snapshots });
  }, [stretch, cursor, overview.version, tries]);
  // Once the server answers again, so may the listing.
  useEffect(() => void (stretch.failure && retry()), [overview]);
  return { listing: stretch.listing, failure: stretch.failure, more: stretch.reachDown, retry };
}
