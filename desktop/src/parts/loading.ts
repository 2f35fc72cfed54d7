import { useEffect, useRef, useState } from "react";
import { asFailure, type Failure } from "../mcp/transport";

export interface Loaded<Value> {
  value?: Value;
  failure?: Failure;
  retry(): void;
}

/** A new `subject` drops what was loaded. A new `version` keeps it until its successor comes. */
export function useLoaded<Value>(
  load: () => Promise<Value>,
  subject: unknown,
  version?: unknown,
): Loaded<Value> {
  const key = JSON.stringify(subject);
  const [tries, setTries] = useState(0);
  const [state, setState] = useState<{ key?: string; value?: Value; failure?: Failure }>({});
  useEffect(() => {
    let wanted = true;
    load().then(
      (value) => wanted && setState({ key, value }),
      (error) => wanted && setState({ key, failure: asFailure(error) }),
    );
    return () => void (wanted = false);
  }, [key, version, tries]);
  const retry = () => {
    setState({});
    setTries(tries + 1);
  };
  return state.key === key ? { ...state, retry } : { retry };
}

export interface Pages<Page> extends Loaded<Page[]> {
  /** Fetches the next page. Absent once there is none. */
  more?: () => void;
}

/** `next` gives the cursor that follows a page, if any does. */
export function usePages<Page, Cursor>(
  load: (cursor?: Cursor) => Promise<Page>,
  next: (page: Page) => Cursor | null,
  subject: unknown,
): Pages<Page> {
  const first = useLoaded(async () => [await load()], subject);
  const [grown, setGrown] = useState<{ from?: Page[]; pages?: Page[]; failure?: Failure }>({});
  const asked = useRef<Page[]>(undefined);
  if (!first.value) return first;
  const from = first.value;
  const { pages = from, failure } = grown.from === from ? grown : {};
  const cursor = next(pages.at(-1)!);
  const fetchNext = () => {
    asked.current = pages;
    const keep = (news: typeof grown) => asked.current === pages && setGrown({ from, ...news });
    load(cursor!).then(
      (page) => keep({ pages: [...pages, page] }),
      (error) => keep({ pages, failure: asFailure(error) }),
    );
  };
  const more = cursor === null ? undefined : () => void (asked.current === pages || fetchNext());
  return { value: pages, failure, retry: fetchNext, more };
}
