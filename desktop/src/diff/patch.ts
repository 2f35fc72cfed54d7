// Reads git's patch format. A page may end in the middle of a hunk, which libraries refuse.

import type { Change } from "../mcp/results";
import { hex } from "../wording";

export interface Line {
  side: "same" | "added" | "removed";
  text: string;
  old?: number;
  new?: number;
  noNewline?: boolean;
}

export interface Hunk {
  heading: string;
  /** The numbers of its first lines. */
  old: number;
  new: number;
  lines: Line[];
}

export interface FileDiff extends Change {
  hunks: Hunk[];
  /** What changed that lines do not show. */
  note?: string;
  /** Git's short ids of its two versions. */
  blobs?: string;
  /** Its note is shown even where the other files are collapsed. */
  urgent?: boolean;
}

export const BINARY = "A binary file.";

const ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

export function parsePatch(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let file!: FileDiff;
  let hunk: Hunk | undefined;
  let [oldLine, newLine] = [0, 0];
  for (const line of patch.split("\n")) {
    if (line.startsWith("diff --git ")) {
      const path = pathOf(line.slice("diff --git ".length));
      hunk = undefined;
      // A file that became a link, or the reverse, comes as a deletion and a creation.
      if (file?.path === path) continue;
      const counts = { lines_added: 0, lines_removed: 0 };
      file = { path, change: "modified", kind: "file", ignored: false, ...counts, hunks: [] };
      files.push(file);
    } else if (line.startsWith("@@ ")) {
      const found = line.match(/^@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@ ?(.*)/s);
      if (!found) continue;
      // An empty side names the line before it.
      oldLine = Number(found[1]) + Number(!!found[2]);
      newLine = Number(found[3]) + Number(!!found[4]);
      file.hunks.push((hunk = { heading: found[5], old: oldLine, new: newLine, lines: [] }));
    } else if (hunk) {
      const text = line.slice(1);
      if (line[0] === " ") hunk.lines.push({ side: "same", text, old: oldLine++, new: newLine++ });
      if (line[0] === "\\") hunk.lines.at(-1)!.noNewline = true;
      if (line[0] === "+") hunk.lines.push({ side: "added", text, new: newLine++ });
      if (line[0] === "-") hunk.lines.push({ side: "removed", text, old: oldLine++ });
      file.lines_added! += Number(line[0] === "+");
      file.lines_removed! += Number(line[0] === "-");
    } else if (line.startsWith("rename to ")) {
      file.path = unquoted(line.slice("rename to ".length));
    } else if (line.startsWith("index ")) {
      file.blobs = line.slice("index ".length);
    } else if (line.startsWith("new file")) {
      file.change = file.change === "deleted" ? "modified" : "added";
    } else if (line.startsWith("deleted file")) {
      file.change = "deleted";
    } else if (line.startsWith("new mode")) {
      file.note = line.endsWith("755") ? "Made executable." : "No longer executable.";
    } else if (line.startsWith("Binary files")) {
      file.note = BINARY;
    }
  }
  return files;
}

/** Every change, with its lines where the patch has any. */
export function withLines(changes: Change[], patch: string): FileDiff[] {
  const parsed = new Map(parsePatch(patch).map((file) => [file.path, file]));
  const known = new Map(changes.map((change) => [change.path, change]));
  return [...known.values()].map((change) => {
    const file = parsed.get(change.path);
    const note = file?.note ?? (file?.hunks.length ? undefined : unspoken(change));
    return { ...change, hunks: file?.hunks ?? [], blobs: file?.blobs, note };
  });
}

function unspoken({ kind, change, ignored, renamed_from }: Change): string {
  if (kind === "gap" || change === "unsaved") return "Its content is not saved.";
  if (change === "saved") return "Saved from here on. What it held before is not known.";
  if (ignored) return "Git-ignored: it is saved, and its content is not shown.";
  if (renamed_from) return "Its content is the same.";
  if (change === "modified") return "No lines to show.";
  return kind === "folder" ? "A folder." : "An empty file.";
}

/** From `a/PATH b/PATH`. The halves differ only for a rename, which a later line names. */
const pathOf = (names: string) =>
  unquoted(names.slice(0, (names.length - 1) / 2)).slice("a/".length);

/** In the spelling of the server's results. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code) =>
      code.length === 3
        ? String.fromCharCode(parseInt(code, 8))
        : String.fromCharCode(ESCAPES[code] ?? code.charCodeAt(0)),
    )
    .replace(/\\(?=x(5c|[89a-f][0-9a-f]))/g, "\\x5c");
  const character =
    /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
  return bytes.replace(character, (sequence) => {
    const digits = [...sequence].map((byte) => hex(byte.charCodeAt(0), 2));
    try {
      return decodeURIComponent(`%${digits.join("%")}`);
    } catch {
      return `\\x${digits.join("\\x")}`;
    }
  });
}
