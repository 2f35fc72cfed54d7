import { useLayoutEffect, useState, type RefObject } from "react";

/** Whether the element is at least this wide. Hosts size it, so the window says nothing. */
export function useAtLeast(element: RefObject<HTMLElement | null>, width: number): boolean {
  const [wide, setWide] = useState(true);
  useLayoutEffect(() => {
    const watched = element.current!;
    // A hidden pane has no width, and should come back as it was.
    const measure = () => watched.offsetWidth && setWide(watched.offsetWidth >= width);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(watched);
    return () => observer.disconnect();
  }, [width]);
  return wide;
}
