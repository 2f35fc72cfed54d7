// Numbers, times and changes as people say them.

import type { Change, Entry, Gap, Snapshot, Status } from "./mcp/results";
import { Disconnected, type Failure } from "./mcp/transport";

const ROUTINE_GAPS = ["regenerable", "version-control", "store", "shared-memory"];
// Control characters and direction overrides could make one text look like another.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const LONG_PATH = 40;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (value: number) => value.toLocaleString("en");
export const count = (value: number, noun: string, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

export const clock = (time: string) => CLOCK.format(new Date(time));
export const moment = (time: string) => MOMENT.format(new Date(time));
export const isToday = (time: string) =>
  new Date(time).toDateString() === new Date().toDateString();
export const day = (time: string) => (isToday(time) ? "Today" : DAY.format(new Date(time)));
export const when = (time: string) =>
  isToday(time) ? clock(time) : `${day(time)}, ${clock(time)}`;

export const printable = (text: string) =>
  text.replace(UNPRINTABLE, (each) => `⟨U+${hex(each.charCodeAt(0), 4).toUpperCase()}⟩`);
export const oneLine = (text: string) => printable(text.slice(0, 400).replace(/\r?\n/g, " ↵ "));
export const baseName = (root: string) => oneLine(root.split("/").at(-1) || root);
export const hex = (value: number, digits: number) => value.toString(16).padStart(digits, "0");

export const notable = (gaps: Gap[]) => gaps.filter((gap) => !ROUTINE_GAPS.includes(gap.reason));

export const isUnder = (path: string, folder: string) =>
  `${path}/`.startsWith(folder.replace(/^\.\//, "").replace(/\/?$/, "/"));

/** Without the folders that merely came or went with their contents. */
export function leaves<Item extends Pick<Change, "path" | "kind">>(items: Item[]): Item[] {
  const parents = new Set(items.map(({ path }) => path.slice(0, path.lastIndexOf("/") + 1)));
  return items.filter((each) => each.kind !== "folder" || !parents.has(`${each.path}/`));
}

/** A long path loses its middle, since its last part says the most. */
const shortened = (path: string) =>
  path.length > LONG_PATH ? path.replace(/\/.*\//s, "/…/") : path;

/** The changed paths in a few words. */
export function touched(snapshot: Snapshot): string {
  const names = leaves(snapshot.changes).map(({ path }) =>
    path === "." ? "the whole project" : shortened(path),
  );
  const total =
    snapshot.change_count > snapshot.changes.length ? snapshot.file_count : names.length;
  if (!names.length) return total ? count(total, "file") : "";
  return total <= 2 ? names.join(", ") : `${names[0]} and ${number(total - 1)} more`;
}

export function headline(entry: Entry | Snapshot): string {
  if (entry.command) return entry.command;
  if (!("cause" in entry)) return entry.tool ?? "";
  if (entry.divider) return `git: ${entry.divider}`;
  if (entry.title && entry.cause === "safety") return `Saved before: ${entry.title}`;
  if (entry.title) return capital(entry.title);
  if (entry.cause === "call") return `${entry.tool} ${touched(entry)}`;
  return touched(entry) || capital(entry.git.join(", ")) || "Snapshot";
}

export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function author(snapshot: Snapshot): string {
  const words = {
    outside: "outside edit",
    manual: "snapshot",
    restore: "restore",
    safety: "safety",
  };
  if (snapshot.cause === "call") return snapshot.agent ?? "agent";
  if (snapshot.divider) return "git";
  return snapshot.title && snapshot.cause === "outside" ? "recorder" : words[snapshot.cause];
}

export function protection(status?: Status, failure?: Failure) {
  if (failure instanceof Disconnected) return { tone: "bad", words: "Disconnected" };
  if (failure) return { tone: "bad", words: "Error" };
  if (!status) return { tone: "plain", words: "Connecting" };
  if (!status.recorded) return { tone: "warn", words: "Not recording" };
  if (status.paused) return { tone: "warn", words: "Paused" };
  if (status.warnings.length) return { tone: "warn", words: "Needs attention" };
  return { tone: "good", words: "Recording" };
}
