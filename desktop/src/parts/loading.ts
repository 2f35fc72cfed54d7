import { useEffect, useRef, useState } from "react";
import { asFailure, type Failure } from "../mcp/transport";

export interface Loaded<Value> {
  value?: Value;
  failure?: Failure;
  retry(): void;
}

interface Outcome<Value> {
  key?: string;
  version?: unknown;
  value?: Value;
  failure?: Failure;
}

/** A new `subject` drops what was loaded. A new `version` keeps it until its successor comes. */
export function useLoaded<Value>(
  load: () => Promise<Value>,
  subject: unknown,
  version?: unknown,
): Loaded<Value> {
  const key = JSON.stringify(subject);
  const [tries, setTries] = useState(0);
  const [state, setState] = useState<Outcome<Value>>({});
  // A version waits for the load before it. Otherwise steady work would leave none time to end.
  const asked = useRef({ key, version });
  const isAnswered = state.key === key && state.version === asked.current.version;
  if (isAnswered || asked.current.key !== key) asked.current = { key, version };
  const subjectNow = asked.current;
  useEffect(() => {
    let wanted = true;
    load().then(
      (value) => wanted && setState({ ...subjectNow, value }),
      (error) => wanted && setState({ ...subjectNow, failure: asFailure(error) }),
    );
    return () => void (wanted = false);
  }, [key, subjectNow.version, tries]);
  const retry = () => {
    setState({});
    setTries(tries + 1);
  };
  return state.key === key ? { value: state.value, failure: state.failure, retry } : { retry };
}

export interface Pages<Page> extends Loaded<Page[]> {
  /** Fetches the next page. Absent once there is none. */
  more?: () => void;
}

/**
 * `next` gives the cursor that follows a page, if any does. A new `version` reads as many pages
 * as there were, and tells `load` that this is `again`.
 */
export function usePages<Page, Cursor>(
  load: (cursor: Cursor | undefined, again: boolean) => Promise<Page>,
  next: (page: Page) => Cursor | null,
  subject: unknown,
  version?: unknown,
): Pages<Page> {
  const key = JSON.stringify(subject);
  const wanted = useRef({ key, count: 0 });
  if (wanted.current.key !== key) wanted.current = { key, count: 0 };
  async function readAll() {
    const { count } = wanted.current;
    const pages = [await load(undefined, count > 0)];
    for (let cursor; pages.length < count && (cursor = next(pages.at(-1)!)) !== null;) {
      pages.push(await load(cursor, true));
    }
    return pages;
  }
  const first = useLoaded(readAll, subject, version);
  const [grown, setGrown] = useState<{ from?: Page[]; pages?: Page[]; failure?: Failure }>({});
  const asked = useRef<Page[]>(undefined);
  const from = first.value;
  const { pages = from, failure } = grown.from === from ? grown : {};
  const cursor = pages ? next(pages.at(-1)!) : null;
  const fetchNext = () => {
    asked.current = pages;
    wanted.current.count = Math.max(wanted.current.count, pages!.length + 1);
    const keep = (news: typeof grown) => asked.current === pages && setGrown({ from, ...news });
    load(cursor!, true).then(
      (page) => keep({ pages: [...pages!, page] }),
      (error) => keep({ pages, failure: asFailure(error) }),
    );
  };
  const more = cursor === null ? undefined : () => void (asked.current === pages || fetchNext());
  if (pages) wanted.current.count ||= 1;
  // A page that was asked for while a new version was being read is not in that version.
  useEffect(() => void (pages && pages.length < wanted.current.count && more?.()));
  return pages ? { value: pages, failure, retry: fetchNext, more } : first;
}
