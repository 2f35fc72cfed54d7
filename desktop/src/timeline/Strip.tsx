import { memo, useMemo, useState, type KeyboardEvent, type PointerEvent } from "react";
import type { Span } from "../mcp/results";
import { count, when } from "../wording";
import { instant } from "./useStretch";

const BREAK_MS = 30 * 60_000;

interface Props {
  spans: Span[];
  /** The times of the newest and the oldest row in view. */
  inView?: [string, string];
  seek(span: Span): void;
}

/** The whole history as bars, to scrub through. Idle time is left out. */
export function Strip({ spans, inView, seek }: Props) {
  const [pointed, setPointed] = useState<number>();
  const starts = useMemo(() => spans.map((span) => instant(span.first)), [spans]);
  const indexAt = (time: number) =>
    Math.max(
      starts.findLastIndex((start) => start <= time),
      0,
    );
  const [newest, oldest] = inView?.map(instant).map(indexAt) ?? [
    spans.length - 1,
    spans.length - 1,
  ];
  // Near its end the list cannot scroll a row to the top, so the keys remember where they were.
  const [stepped, setStepped] = useState<number>();
  const value = Math.min(stepped ?? newest, spans.length - 1);

  function point(event: PointerEvent<HTMLDivElement>) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const index = within(Math.floor(((event.clientX - left) / width) * spans.length));
    if (event.type === "pointerdown") event.currentTarget.setPointerCapture(event.pointerId);
    if (event.type === "pointerdown" || (event.buttons && index !== pointed)) seek(spans[index]);
    setPointed(index);
    setStepped(undefined);
  }

  function step(event: KeyboardEvent) {
    const far = spans.length;
    const steps: Record<string, number> = {
      ArrowLeft: -1,
      ArrowDown: -1,
      ArrowRight: 1,
      ArrowUp: 1,
      PageDown: -10,
      PageUp: 10,
      Home: -far,
      End: far,
    };
    if (!(event.key in steps)) return;
    event.preventDefault();
    const index = within(value + steps[event.key]);
    setStepped(index);
    seek(spans[index]);
  }

  const within = (index: number) => Math.min(Math.max(index, 0), spans.length - 1);
  const told = spans[pointed ?? stepped ?? -1];
  return (
    <div className="strip">
      <div
        className="bars"
        role="slider"
        tabIndex={0}
        aria-label="Activity over time"
        aria-valuemin={0}
        aria-valuemax={spans.length - 1}
        aria-valuenow={value}
        aria-valuetext={described(spans[value])}
        onPointerDown={point}
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
        onKeyDown={step}
        onBlur={() => setStepped(undefined)}
      >
        <Bars spans={spans} newest={newest} oldest={oldest} />
      </div>
      <div className="scale" aria-hidden>
        {told ? <span>{described(told)}</span> : <span>{when(spans[0].first)}</span>}
        {!told && <span>{when(spans.at(-1)!.last)}</span>}
      </div>
    </div>
  );
}

const Bars = memo(
  ({ spans, newest, oldest }: { spans: Span[]; newest: number; oldest: number }) => {
    const tallest = Math.max(...spans.map((span) => span.snapshots), 1);
    return spans.map((span, index) => {
      const idle = index && instant(span.first) - instant(spans[index - 1].last) > BREAK_MS;
      const seen = index >= oldest && index <= newest;
      const tone = span.mass_deletions ? "bad" : span.restores ? "restored" : "";
      return (
        <span key={span.first} className={`${seen ? "seen" : ""} ${idle ? "idle" : ""}`}>
          {!!span.failures && <b />}
          <i className={tone} style={{ height: 3 + 19 * Math.sqrt(span.snapshots / tallest) }} />
        </span>
      );
    });
  },
);

function described(span: Span): string {
  const parts = [
    count(span.snapshots, "change"),
    span.failures && count(span.failures, "failed run"),
    span.mass_deletions && count(span.mass_deletions, "mass deletion"),
    span.restores && count(span.restores, "restore"),
  ];
  return `${when(span.first)}: ${parts.filter(Boolean).join(", ")}`;
}
