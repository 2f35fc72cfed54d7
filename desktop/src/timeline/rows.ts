// How a listing reads: grouped by session and prompt, with the noise folded.

import type { Listing, Run, Snapshot } from "../mcp/results";
import { day, touched } from "../wording";
import { instant } from "./useStretch";

export type Event = Snapshot | Run;

export type Row = { key: string; time: string } & (
  | { is: "day" }
  | { is: "prompt"; events: Event[] }
  | { is: "event"; event: Event; inTurn: boolean }
  | { is: "fold"; words: string; count: number; inTurn: boolean }
);

const FOLD_FROM = 3;

export const isSnapshot = (event: Event): event is Snapshot => "cause" in event;

export interface Arrangement {
  /** The keys of the folds that were opened. */
  unfolded: Set<string>;
  /** For a file's history. Otherwise a prompt is one block, placed at its newest call. */
  inOrder: boolean;
  withoutCalls: boolean;
}

export function timelineRows(
  listing: Listing,
  { unfolded, inOrder, withoutCalls }: Arrangement,
): Row[] {
  const rows: Row[] = [];
  let date = "";
  const all = interleaved(listing);
  for (const [turn, events] of inOrder ? stretches(all, turnOf) : gathered(all)) {
    const inTurn = turn !== "";
    const dated = (time: string) => {
      // Formatting a date is slow, and rows of one minute share theirs.
      if (time.slice(0, 16) === date.slice(0, 16)) return;
      if (day(time) !== (date ? day(date) : "Today"))
        rows.push({ is: "day", key: `day ${time}`, time });
      date = time;
    };
    if (inTurn) {
      const { time } = events[0];
      dated(time);
      // It keeps its key as calls are added. In order, one prompt may have several rows.
      rows.push({
        is: "prompt",
        key: `prompt ${inOrder ? events.at(-1)!.id : turn}`,
        time,
        events,
      });
      if (withoutCalls) continue;
    }
    for (const [noise, alike] of stretches(events, noiseOf)) {
      const folds = noise && alike.length >= FOLD_FROM && !alike.some(({ id }) => unfolded.has(id));
      for (const event of folds ? alike.slice(0, 1) : alike) {
        if (!inTurn) dated(event.time);
        rows.push({ is: "event", key: event.id, time: event.time, event, inTurn });
      }
      if (folds) {
        const { id, time } = alike[1];
        const words = noise.split("\0")[0];
        rows.push({ is: "fold", key: id, time, words, count: alike.length - 1, inTurn });
      }
    }
  }
  return rows;
}

function interleaved({ snapshots, runs }: Listing): Event[] {
  // A run follows the snapshot that it ran against, which is surer than comparing clocks.
  const places = new Map(snapshots.map((each, index) => [each.id, index]));
  const ahead = Map.groupBy(runs, (run) => {
    const place = places.get(run.snapshot ?? "");
    return place ?? snapshots.findLastIndex((each) => instant(each.time) > instant(run.time)) + 1;
  });
  const events = snapshots.flatMap((each, index): Event[] => {
    const silent = each.cause === "safety" && !each.change_count && !each.labels.length;
    return [...(ahead.get(index) ?? []), ...(silent ? [] : [each])];
  });
  return [...events, ...(ahead.get(snapshots.length) ?? [])];
}

function turnOf(event: Event): string {
  if (isSnapshot(event) && event.cause !== "call") return "";
  return [event.agent, event.session, event.turn].join("\0");
}

/** Equal for events that say nothing new one after the other, and empty for all others. */
function noiseOf(event: Event): string {
  if (!isSnapshot(event)) {
    const tells = event.verdict === "failed" || event.is_check || event.elsewhere.length;
    return tells ? "" : "that changed nothing";
  }
  const standsOut =
    event.deleted_count ||
    event.labels.length ||
    event.state !== "standing" ||
    event.title ||
    event.git.length;
  if (event.cause !== "outside" || event.divider || standsOut) return "";
  return event.churn ? "among ignored files" : `like it\0${touched(event)}`;
}

/** Each prompt's events together, and between those the stretches of all others. */
function gathered(events: Event[]) {
  const found: [string, Event[]][] = [];
  const byTurn = new Map<string, Event[]>();
  for (const event of events) {
    const turn = turnOf(event);
    if (turn ? !byTurn.has(turn) : found.at(-1)?.[0] !== "") {
      found.push([turn, byTurn.set(turn, []).get(turn)!]);
    }
    byTurn.get(turn)!.push(event);
  }
  return found;
}

function stretches(events: Event[], keyOf: (event: Event) => string) {
  const found: [string, Event[]][] = [];
  for (const event of events) {
    const key = keyOf(event);
    if (found.at(-1)?.[0] === key) found.at(-1)![1].push(event);
    else found.push([key, [event]]);
  }
  return found;
}
