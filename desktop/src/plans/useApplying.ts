import { useLayoutEffect, useRef, useState } from "react";
import type { Plan } from "../mcp/results";
import { asFailure, type Failure } from "../mcp/transport";
import { useShell } from "../shell";
import type { Review } from "./review";
import { follow } from "./unattended";

/** Sends the person's yes or no, and sees to it that they learn what came of it. */
export function useApplying() {
  const { api, back, refresh } = useShell();
  const [outcome, setOutcome] = useState<Review>();
  const [failure, setFailure] = useState<Failure>();
  const [busy, setBusy] = useState(false);
  const running = useRef<[Plan, Promise<Plan>]>(undefined);

  useLayoutEffect(() => () => void (running.current && follow(api, ...running.current)), []);
  useLayoutEffect(() => {
    if (!busy) return;
    // It could not stop the work, and would only hide it.
    const ignore = (event: KeyboardEvent) => event.key === "Escape" && event.preventDefault();
    addEventListener("keydown", ignore, true);
    return () => removeEventListener("keydown", ignore, true);
  }, [busy]);

  async function send(request: () => Promise<void>) {
    // The button that has the focus is about to be disabled.
    document.activeElement?.closest<HTMLElement>(".view")?.focus({ preventScroll: true });
    setBusy(true);
    setFailure(undefined);
    await request().catch((error) => setFailure(asFailure(error)));
    running.current = undefined;
    setBusy(false);
    refresh();
  }

  const apply = (review: Review) =>
    send(async () => {
      running.current = [review.plan, api.apply(review.plan.id)];
      const plan = await running.current[1];
      // A tool's reply may have been cut to fit.
      setOutcome(await api.review(plan.id).catch(() => ({ ...review, plan })));
    });
  const dismiss = (id: string) => send(async () => void (await api.dismiss(id), back?.()));
  return { outcome, failure, busy, apply, dismiss };
}
