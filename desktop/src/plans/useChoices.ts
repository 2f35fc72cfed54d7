// From the plan that was asked for to the one that Apply writes, one kind of choice at a time.

import { useRef, useState } from "react";
import { useLoaded } from "../parts/loading";
import { useShell } from "../shell";
import type { LeftOut, Review, Spot } from "./review";

export type Verdict = "kept" | "overridden";

export interface Options {
  force?: boolean;
  git?: boolean;
  ignored?: boolean;
}

export interface Plans {
  /** With the options. Its conflicts are those that there are to decide. */
  asked: Review;
  /** With the verdicts too. Its files and hunks are those that there are to tick. */
  whole: Review;
  /** Without what is not ticked. */
  chosen: Review;
}

export const NOTHING: LeftOut = { paths: [], hunks: [] };
export const spotKey = (spot: Spot) => JSON.stringify(spot);

export function useChoices(first: Review) {
  const { api } = useShell();
  const [options, setOptions] = useState<Options>({});
  const [verdicts, setVerdicts] = useState<Record<string, Verdict>>({});
  const [leftOut, setLeftOut] = useState(NOTHING);
  const wanted = JSON.stringify([options, verdicts, leftOut]);

  // A tick must not plan the whole again: it could then hold what nobody has seen.
  const made = useRef(new Map<string, Review>());
  async function once(key: unknown[], make: () => Promise<Review>) {
    const name = JSON.stringify(key);
    if (!made.current.has(name)) made.current.set(name, await make());
    return made.current.get(name)!;
  }

  async function plan(): Promise<Plans & { wanted: string }> {
    const { force = first.force, ...flags } = options;
    const spots = (verdict: Verdict): Spot[] =>
      Object.keys(verdicts).flatMap((key) => (verdicts[key] === verdict ? [JSON.parse(key)] : []));
    const asked = Object.keys(options).length
      ? await once([options], () => api.planAgain(first.plan.id, flags, force))
      : first;
    const decided = { ...flags, kept: spots("kept"), overridden: spots("overridden") };
    const whole = Object.keys(verdicts).length
      ? await once([options, verdicts], () => api.planAgain(asked.plan.id, decided, force))
      : asked;
    const isPart = leftOut.paths.length + leftOut.hunks.length > 0;
    const chosen = isPart ? await api.planPart(whole.plan.id, leftOut) : whole;
    return { asked, whole, chosen, wanted };
  }

  const { value, failure } = useLoaded(plan, first.plan.id, wanted);
  const last = useRef({ asked: first, whole: first, chosen: first, wanted });
  if (value) last.current = value;
  return {
    ...(last.current as Plans),
    /** The plans are not yet those of the choices. */
    behind: last.current.wanted !== wanted,
    failure,
    options,
    verdicts,
    leftOut,
    setLeftOut,
    choose(option: Options) {
      setOptions({ ...options, ...option });
      setVerdicts({});
    },
    decide: (spots: Spot[], verdict: Verdict) =>
      setVerdicts({
        ...verdicts,
        ...Object.fromEntries(spots.map((spot) => [spotKey(spot), verdict])),
      }),
  };
}

export type Choosing = ReturnType<typeof useChoices>;
