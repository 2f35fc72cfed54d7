import { Ellipsis } from "lucide-react";
import { useEffect, useId, useMemo, useRef, useState } from "react";
import type { KeyboardEvent, MouseEvent } from "react";
import type { Span } from "../mcp/results";
import { Button } from "../parts/controls";
import { Empty, Failed, Loading, Notice, Prose, Trouble } from "../parts/states";
import { VirtualList, type Scroller } from "../parts/VirtualList";
import { useShell, type View } from "../shell";
import { day, number, oneLine, when } from "../wording";
import { EventLine } from "./EventLine";
import { Filters } from "./Filters";
import { isSnapshot, timelineRows, type Row } from "./rows";
import { Strip } from "./Strip";
import { instant, useStretch } from "./useStretch";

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
  show(view: View): void;
  /** The same, but leaves those that the person has opened on top. */
  showBeneath(view: View): void;
  /** No view is shown. */
  idle: boolean;
}

export function Timeline({ show, showBeneath, idle }: Props) {
  const { api, overview, filter, narrow } = useShell();
  const { spans } = overview;
  const [start, setStart] = useState<Span>();
  const [jump, setJump] = useState(0);
  const { listing, failure, more, retry } = useStretch(api, filter, overview, jump, start);
  const [unfolded, setUnfolded] = useState(new Set<string>());
  const rows = useMemo(() => (listing ? timelineRows(listing, unfolded) : []), [listing, unfolded]);
  const [chosen, setChosen] = useState<string>();
  const [[first, last], setRange] = useState([0, 0]);
  const scroller = useRef<Scroller>(null);
  const scrubbing = useRef<ReturnType<typeof setTimeout>>(undefined);
  const prefix = useId();
  const at = rows.findIndex((row) => row.key === chosen);

  function choose(row: Row, opening: boolean) {
    setChosen(row.key);
    if (row.is === "fold" && opening) setUnfolded(new Set(unfolded).add(row.key));
    const view = viewOf(row);
    if (view && (opening || !narrow)) show(view);
  }

  // Beside an empty panel, or under a new filter, the newest change is the one to show.
  const shownFor = useRef(filter);
  useEffect(() => {
    const newest = rows.find((row) => row.is === "event" && isSnapshot(row.event));
    if (narrow) shownFor.current = filter;
    if (narrow || !newest || !(idle || shownFor.current !== filter)) return;
    const row = shownFor.current === filter && rows[at] && viewOf(rows[at]) ? rows[at] : newest;
    shownFor.current = filter;
    setChosen(row.key);
    showBeneath(viewOf(row)!);
  }, [rows, narrow, idle]);

  function click(event: MouseEvent, row: Row, index: number) {
    const ends = [rows[Math.max(at, index)], rows[Math.min(at, index)]];
    const [from, to] = ends.map((end) =>
      end?.is === "event" && isSnapshot(end.event) ? end.key : "",
    );
    if (event.shiftKey && from && to && from !== to) show({ is: "compare", from, to });
    else choose(row, true);
  }

  function press(event: KeyboardEvent) {
    if (event.key === "Enter" && rows[at]) return choose(rows[at], true);
    const step = STEPS[event.key];
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    let index = Math.min(
      Math.max(at < 0 && Math.abs(step) === 1 ? first : at + step, 0),
      rows.length - 1,
    );
    if (rows[index].is === "day") index += step < 0 && index ? -1 : 1;
    choose(rows[index], false);
    scroller.current!.show(index);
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
    if (!listing) return failure ? <Failed failure={failure} retry={retry} /> : <Loading />;
    if (!rows.length) {
      return (
        <Empty title="No change matches.">
          {filter.path && <p>Give a whole path, from the project's root.</p>}
        </Empty>
      );
    }
    return (
      <VirtualList
        key={JSON.stringify([filter, jump])}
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
              onClick={(event) => click(event, row, index)}
            >
              <RowContent row={row} />
            </div>
          )
        }
      </VirtualList>
    );
  }

  const inView = rows[last] && ([rows[first].time, rows[last].time] as [string, string]);
  return (
    <>
      {!!spans.length && <Filters />}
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
      {listing && <Trouble failure={failure} retry={retry} />}
      {body()}
    </>
  );
}

function RowContent({ row }: { row: Exclude<Row, { is: "day" }> }) {
  if (row.is === "event") return <EventLine event={row.event} />;
  if (row.is === "fold") {
    return (
      <>
        <Ellipsis size={14} aria-hidden /> {number(row.count)} more {row.words}
      </>
    );
  }
  const [{ agent, session, prompt }] = row.events;
  return (
    <div className="stretch">
      <div className="second">
        <span className="agent">{oneLine(agent ?? "")}</span>
        <span className="stretch">session {oneLine(session ?? "").slice(0, 22)}</span>
      </div>
      <div className="first">
        <strong className="stretch">{prompt ? oneLine(prompt) : "No prompt was recorded"}</strong>
      </div>
    </div>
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
    return { is: "turn", newest: row.events[0], snapshots: row.events.filter(isSnapshot) };
  }
  if (row.is !== "event") return undefined;
  return isSnapshot(row.event) ? { is: "change", id: row.key } : { is: "run", run: row.event };
}
