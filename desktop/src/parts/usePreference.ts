import { useState } from "react";

/** State that outlives the page, where the host allows that. */
export function usePreference(name: string): [string | null, (value: string) => void] {
  const key = `agent-time-machine.${name}`;
  const [value, setValue] = useState(() => attempt(() => localStorage.getItem(key)));
  const set = (chosen: string) => {
    attempt(() => localStorage.setItem(key, chosen));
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
