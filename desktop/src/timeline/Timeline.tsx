import { Ellipsis } from "lucide-react";
import { useCallback, useId, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { KeyboardEvent, MouseEvent } from "react";
import type { Prompt, Span } from "../mcp/results";
import { Button } from "../parts/controls";
import { Empty, Failed, Loading, Notice, Prose, Trouble } from "../parts/states";
import { usePreference } from "../parts/usePreference";
import { VirtualList, type Scroller } from "../parts/VirtualList";
import { useShell, type View } from "../shell";
import { day, number, oneLine, when } from "../wording";
import { EventLine } from "./EventLine";
import { Filters } from "./Filters";
import { NoMatch } from "./NoMatch";
import { PromptLine } from "./PromptLine";
import { isSnapshot, timelineRows, type Row } from "./rows";
import { Strip } from "./Strip";
import { instant, useStretch } from "./useStretch";
import { useSummaries } from "./useSummaries";

const STEPS: Record<string, number> = {
  ArrowDown: 1,
  j: 1,
  ArrowUp: -1,
  k: -1,
  PageDown: 10,
  PageUp: -10,
  Home: -Infinity,
  End: Infinity,
};
// Dragging over the strip passes many spans, and only the last is worth reading.
const SCRUB_MS = 60;

interface Props {
  /** Puts a view beside the list, or over it, in place of all others. */
  show(view: View, inPlace: boolean): void;
  /** The same, but leaves those that the person has opened on top. */
  showBeneath(view: View): void;
  /** The lowest view. */
  shown?: View;
  /** The list is to choose that view. */
  wanting: boolean;
  /** It is to choose the newest change, whatever was chosen before. */
  rechoose: boolean;
  /** Whether j and k move in the list wherever the focus is. */
  hasKeys: boolean;
}

export function Timeline({ show, showBeneath, shown, wanting, rechoose, hasKeys }: Props) {
  const { api, overview, filter, narrow } = useShell();
  const { spans } = overview;
  const [start, setStart] = useState<Span>();
  const [jump, setJump] = useState(0);
  const { listing, failure, more, retry } = useStretch(api, filter, overview, jump, start);
  const [unfolded, setUnfolded] = useState(new Set<string>());
  const [calls, setCalls] = usePreference("calls");
  const inOrder = !!filter.path;
  const withoutCalls = calls === "hidden" && !inOrder;
  const setWithoutCalls = useCallback((on: boolean) => setCalls(on ? "hidden" : "shown"), []);
  const rows = useMemo(
    () => (listing ? timelineRows(listing, { unfolded, inOrder, withoutCalls }) : []),
    [listing, unfolded, withoutCalls],
  );
  const [chosen, setChosen] = useState<string>();
  const [[first, last], setRange] = useState([0, 0]);
  const scroller = useRef<Scroller>(null);
  const scrubbing = useRef<ReturnType<typeof setTimeout>>(undefined);
  const prefix = useId();
  const at = rows.findIndex((row) => row.key === chosen);

  const summaryOf = useSummaries(api, overview, rows.slice(first, last + 1));
  const covered = narrow && !!shown;

  /** `byKey` leaves no stop behind for Back. */
  function choose(row: Row, opening: boolean, byKey = false) {
    setChosen(row.key);
    if (row.is === "fold" && opening) setUnfolded(new Set(unfolded).add(row.key));
    const view = viewOf(row);
    if (view && (opening || !narrow)) show((marked.current = view), byKey);
  }

  // After Back or a reload, the row of the view is marked, once it is there.
  const marked = useRef<View>(undefined);
  useLayoutEffect(() => {
    if (!shown || marked.current === shown || !rows.length) return;
    const index = rows.findIndex((row) => isRowOf(shown, row));
    if (shown.is !== "compare") setChosen(rows[index]?.key);
    if (index < 0) return;
    marked.current = shown;
    scroller.current?.show(index);
  }, [shown, rows]);

  // Beside an empty panel, or under a new filter, the newest change is the one to show. This
  // runs with every drawing, since `wanting` may be true of one stop and of the next.
  useLayoutEffect(() => {
    if (narrow || !wanting) return;
    const newest = rows.find((row) =>
      row.is === "event" ? isSnapshot(row.event) : withoutCalls && row.is === "prompt",
    );
    const row = !rechoose && rows[at] && viewOf(rows[at]) ? rows[at] : newest;
    if (!row) return;
    setChosen(row.key);
    showBeneath((marked.current = viewOf(row)!));
  });

  function click(event: MouseEvent, row: Row) {
    const keys = [rows[at]?.key, row.key];
    const [to, from] = event.shiftKey
      ? listing!.snapshots.filter(({ id }) => keys.includes(id))
      : [];
    if (from) show({ is: "compare", from: from.id, to: to.id }, false);
    else choose(row, true);
  }

  function walk(step: number) {
    let index = Math.min(
      Math.max(at < 0 && Math.abs(step) === 1 ? first : at + step, 0),
      rows.length - 1,
    );
    if (rows[index].is === "day") index += step < 0 && index ? -1 : 1;
    choose(rows[index], covered, true);
    scroller.current!.show(index);
  }

  function press(event: KeyboardEvent) {
    if (event.key === "Enter" && rows[at]) return choose(rows[at], true);
    const step = STEPS[event.key];
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    walk(step);
  }

  function walkFromOutside({ currentTarget: button }: MouseEvent<HTMLElement>) {
    walk(STEPS[button.dataset.key!]);
    if (!covered) button.parentElement!.querySelector<HTMLElement>("[role=listbox]")!.focus();
  }

  function seek(span?: Span) {
    clearTimeout(scrubbing.current);
    const end = span ? instant(span.last) : Infinity;
    const index = rows.findIndex((row) => instant(row.time) <= end);
    const covered = !start || instant(start.last) >= end;
    if (covered && listing && (index >= 0 || !listing.next_cursor)) {
      return scroller.current?.show(index < 0 ? rows.length - 1 : index, "start");
    }
    scrubbing.current = setTimeout(() => {
      setStart(span === spans.at(-1) ? undefined : span);
      setJump((count) => count + 1);
    }, SCRUB_MS);
  }

  function showNewer() {
    const next = spans.find((span) => instant(span.last) > instant(start!.last));
    setStart(next === spans.at(-1) ? undefined : next);
  }

  function body() {
    if (!spans.length) return <Unrecorded />;
    if (filter.failure) return <Failed failure={filter.failure} />;
    if (filter.typed && !filter.path && !filter.pending) return <NoMatch />;
    if (!listing) return failure ? <Failed failure={failure} retry={retry} /> : <Loading />;
    if (!rows.length) return <NoMatch />;
    return (
      <VirtualList
        key={JSON.stringify([filter.path, filter.session, jump])}
        role="listbox"
        aria-label="Timeline"
        aria-activedescendant={at >= first && at <= last ? prefix + at : undefined}
        data-key="t"
        rows={rows}
        height={heightOf}
        scroller={scroller}
        holding={!!start}
        onKeyDown={press}
        onNearEnd={more}
        onView={(from, to) => setRange([from, to])}
      >
        {(row, index) =>
          row.is === "day" ? (
            <div className="day" aria-hidden>
              {day(row.time)}
            </div>
          ) : (
            <div
              id={prefix + index}
              role="option"
              aria-selected={index === at}
              aria-posinset={index + 1}
              aria-setsize={listing.next_cursor ? -1 : rows.length}
              className={`entry ${row.is} ${placeOf(row, rows[index - 1])}`}
              style={{ height: heightOf(row) }}
              onClick={(event) => click(event, row)}
            >
              <RowContent row={row} whole={summaryOf(row)} />
            </div>
          )
        }
      </VirtualList>
    );
  }

  // A prompt's older calls stand above other work that is newer than they are.
  const ends = rows[last] && [rows[first].time, rows[last].time];
  const inView = ends?.sort((one, other) => instant(other) - instant(one)) as [string, string];
  return (
    <>
      {!!spans.length && (
        <Filters withoutCalls={calls === "hidden"} setWithoutCalls={setWithoutCalls} />
      )}
      {!!spans.length && <Strip spans={spans} inView={inView} seek={seek} />}
      {start && (
        <Notice
          tone="info"
          action={
            <>
              <Button onClick={showNewer}>Newer</Button>
              <Button onClick={() => seek()}>Now</Button>
            </>
          }
        >
          Up to {when(start.last)}
        </Notice>
      )}
      <Names />
      {listing && <Trouble failure={failure} retry={retry} />}
      {body()}
      {hasKeys &&
        !!rows.length &&
        ["j", "k"].map((key) => (
          <button key={key} hidden data-key={key} data-anywhere onClick={walkFromOutside} />
        ))}
    </>
  );
}

function RowContent({ row, whole }: { row: Exclude<Row, { is: "day" }>; whole?: Prompt }) {
  if (row.is === "event") return <EventLine event={row.event} />;
  if (row.is === "prompt") return <PromptLine of={row.events[0]} whole={whole} />;
  return (
    <>
      <Ellipsis size={14} aria-hidden /> {number(row.count)} more {row.words}
    </>
  );
}

/** Says which file is listed, where that is not what was typed. */
function Names() {
  const { typed, path, names } = useShell().filter;
  if (!path || (names.length === 1 && path === typed!.replace(/^\.\/|\/$/g, ""))) return null;
  return (
    <Notice tone="info">
      <code>{oneLine(path)}</code>
      {names.length > 1 && `, earlier ${oneLine(names.slice(1).join(", "))}`}
    </Notice>
  );
}

function Unrecorded() {
  const { status } = useShell().overview;
  return (
    <Empty title="Nothing has been recorded yet.">
      <p>
        <Prose>{status.warnings[0] ?? "Changes appear here as they happen."}</Prose>
      </p>
    </Empty>
  );
}

function placeOf(row: Row, above?: Row): string {
  const inTurn = (each: Row) => "inTurn" in each && each.inTurn;
  if (inTurn(row)) return "in-turn";
  return above && above.is !== "day" && (row.is === "prompt" || inTurn(above)) ? "apart" : "";
}

function heightOf(row: Row): number {
  if (row.is === "prompt") return 52;
  return row.is === "event" && isSnapshot(row.event) ? 46 : 28;
}

function viewOf(row: Row): View | undefined {
  if (row.is === "prompt") {
    // Runs are pruned sooner than snapshots, so an address keeps longer with a snapshot's id.
    return { is: "turn", id: (row.events.findLast(isSnapshot) ?? row.events[0]).id };
  }
  if (row.is !== "event") return undefined;
  return { is: isSnapshot(row.event) ? "change" : "run", id: row.key };
}

function isRowOf(view: View, row: Row): boolean {
  if (view.is === "turn") return row.is === "prompt" && row.events.some(({ id }) => id === view.id);
  return (view.is === "change" || view.is === "run") && row.key === view.id;
}
