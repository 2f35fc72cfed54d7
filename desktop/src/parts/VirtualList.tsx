import {
  Virtualizer,
  elementScroll,
  observeElementOffset,
  observeElementRect,
} from "@tanstack/virtual-core";
import {
  useCallback,
  useEffect,
  useLayoutEffect,
  useReducer,
  useRef,
  useState,
  type HTMLAttributes,
  type ReactNode,
  type RefObject,
} from "react";

const OVERSCAN = 12;
const NEAR_END = 40;

export interface Scroller {
  show(index: number, align?: "start" | "center" | "auto"): void;
  /** The first row in view. */
  top(): number;
}

interface Props<Row> extends Omit<HTMLAttributes<HTMLDivElement>, "children"> {
  rows: Row[];
  /** A guess is enough: rows are measured once they are drawn. */
  height(row: Row): number;
  children(row: Row, index: number): ReactNode;
  scroller?: RefObject<Scroller | null>;
  /** Rows that are added above stay out of view even when the list is scrolled to its top. */
  holding?: boolean;
  onNearEnd?(): void;
  onView?(first: number, last: number): void;
}

/** Draws only the rows in view, and keeps them in place when others are added above. */
export function VirtualList<Row extends { key: string }>(props: Props<Row>) {
  const { rows, height, children, scroller, holding, onNearEnd, onView, className, ...attributes } =
    props;
  const element = useRef<HTMLDivElement>(null);
  const [, redraw] = useReducer(() => ({}), {});
  const options = {
    count: rows.length,
    getItemKey: useCallback((index: number) => rows[index].key, [rows]),
    estimateSize: (index: number) => height(rows[index]),
    getScrollElement: () => element.current,
    overscan: OVERSCAN,
    onChange: () => redraw(),
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
  };
  const [list] = useState(() => new Virtualizer<HTMLDivElement, HTMLDivElement>(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => list._willUpdate());

  const items = list.getVirtualItems();
  const { startIndex: first = 0, endIndex: last = 0 } = list.range ?? {};

  // Two rows, since the first may be a heading that the new rows take with them.
  const anchors = useRef<{ key: unknown; start: number }[]>([]);
  useLayoutEffect(() => {
    if (!holding && !element.current!.scrollTop) return;
    for (const was of anchors.current) {
      const now = list.measurementsCache[rows.findIndex((row) => row.key === was.key)];
      if (!now) continue;
      if (now.start !== was.start) element.current!.scrollTop += now.start - was.start;
      return;
    }
  }, [rows]);
  useLayoutEffect(() => {
    const top = list.getVirtualItemForOffset(element.current!.scrollTop)?.index ?? 0;
    anchors.current = [top, top + 1]
      .filter((index) => index < rows.length)
      .map((index) => ({ key: rows[index].key, start: list.measurementsCache[index].start }));
    if (!scroller) return;
    scroller.current = {
      show: (index, align = "auto") => list.scrollToIndex(index, { align }),
      top: () => list.getVirtualItemForOffset(element.current!.scrollTop + 1)?.index ?? 0,
    };
  });

  useEffect(() => void onView?.(first, last), [first, last, rows]);
  useEffect(() => void (last >= rows.length - NEAR_END && onNearEnd?.()));

  return (
    <div ref={element} className={`scroller ${className ?? ""}`} tabIndex={0} {...attributes}>
      <div role="none" className="drawn" style={{ height: list.getTotalSize() }}>
        {items.map(({ key, index, start }) => (
          <div
            role="none"
            key={key}
            data-index={index}
            ref={list.measureElement}
            style={{ top: start }}
          >
            {children(rows[index], index)}
          </div>
        ))}
      </div>
    </div>
  );
}
