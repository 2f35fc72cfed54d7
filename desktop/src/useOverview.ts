import { useCallback, useEffect, useRef, useState } from "react";
import type { Api } from "./mcp/api";
import type { Overview } from "./mcp/results";
import { asFailure, type Failure } from "./mcp/transport";

// Where each poll is a scan, it may keep the server busy for one part in so many.
const SHARE = 3;
const LONGEST_MS = 5000;

/** It grows whenever something is undone or brought back. */
export const restoreCount = (overview: Overview) =>
  overview.spans.reduce((sum, span) => sum + span.restores, 0);

/** Polls while the page is visible: not every host passes the server's notices on. */
export function useOverview(api: Api, everyMs: number, wanted = true) {
  const [state, setState] = useState<{ api?: Api; overview?: Overview; failure?: Failure }>({});
  const poke = useRef(() => {});
  useEffect(() => {
    if (!wanted) return;
    let timer: ReturnType<typeof setTimeout>;
    let round = 0;
    let seen = "";
    async function poll() {
      clearTimeout(timer);
      const mine = ++round;
      const began = performance.now();
      const news = await api.overview().then(
        (overview) => ({ overview, failure: undefined }),
        (error) => ({ failure: asFailure(error) }),
      );
      if (mine !== round) return;
      const now = JSON.stringify([news, news.failure?.message]);
      if (now !== seen) setState((old) => ({ ...(old.api === api && old), ...news, api }));
      seen = now;
      const rest = Math.min(SHARE * (performance.now() - began), LONGEST_MS);
      timer = setTimeout(ifVisible, Math.max(everyMs, rest));
    }
    const ifVisible = () => document.hidden || poll();
    poke.current = poll;
    poll();
    document.addEventListener("visibilitychange", ifVisible);
    return () => {
      round++;
      poke.current = () => {};
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", ifVisible);
    };
  }, [api, everyMs, wanted]);
  const refresh = useCallback(() => void poke.current(), []);
  const { overview, failure } = state.api === api ? state : ({} as typeof state);
  return { overview, failure, refresh };
}
