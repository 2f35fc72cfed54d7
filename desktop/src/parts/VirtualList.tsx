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
  onNearEnd?(): void;
  onView?(first: number, last: number): void;
}

/** Draws only the rows in view, and keeps them in place when others are added above. */
export function VirtualList<Row extends { key: string }>(props: Props<Row>) {
  const { rows, height, children, scroller, onNearEnd, onView, className, ...attributes } = props;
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

  const anchor = useRef<{ key: unknown; start: number }>(undefined);
  useLayoutEffect(() => {
    const was = anchor.current;
    if (!was || !element.current!.scrollTop) return;
    const now = list.measurementsCache[rows.findIndex((row) => row.key === was.key)];
    if (now && now.start !== was.start) element.current!.scrollTop += now.start - was.start;
  }, [rows]);
  useLayoutEffect(() => {
    const item = list.getVirtualItemForOffset(element.current!.scrollTop);
    anchor.current = item && { key: item.key, start: item.start };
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
