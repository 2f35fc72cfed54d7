import { useState } from "react";

const PREFIX = "agent-time-machine.";

export const recall = (name: string) => attempt(() => localStorage.getItem(PREFIX + name));
export const remember = (name: string, value: string) =>
  void attempt(() => localStorage.setItem(PREFIX + name, value));

/** State that outlives the page, where the host allows that. */
export function usePreference(name: string): [string | null, (value: string) => void] {
  const [value, setValue] = useState(() => recall(name));
  const set = (chosen: string) => {
    remember(name, chosen);
    setValue(chosen);
  };
  return [value, set];
}

function attempt<Result>(use: () => Result): Result | null {
  try {
    return use();
  } catch {
    return null; // A sandboxed frame has no storage.
  }
}
