import { useEffect, useState, type RefObject } from "react";

/** False in a pane that is closed, and in an app that a chat has scrolled away. */
export function useOnScreen(element: RefObject<HTMLElement | null>): boolean {
  const [onScreen, setOnScreen] = useState(true);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setOnScreen(seen.at(-1)!.isIntersecting));
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  return onScreen;
}
