import type { KeyboardEvent } from "react";

/** In place of a form, which a host's sandbox may forbid. */
export const onEnter = (act: () => void) => (event: KeyboardEvent) => {
  if (event.key === "Enter" && !event.nativeEvent.isComposing) act();
};

/**
 * Presses the button, or enters the field, whose `data-key` this is. True if there is one.
 * One that is covered counts only with `data-anywhere`.
 */
export function pressShortcut(root: HTMLElement, key: string): boolean {
  const target = [...root.querySelectorAll<HTMLElement>("[data-key]")].find(
    (each) => each.dataset.key === key && ("anywhere" in each.dataset || !each.closest("[inert]")),
  );
  if (target instanceof HTMLButtonElement) target.click();
  else target?.focus();
  return target !== undefined;
}
