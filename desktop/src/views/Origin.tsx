import type { Origin as Cause } from "../mcp/results";
import { oneLine, when } from "../wording";

/** Who made a snapshot and why, in one line. */
export function Origin({ of }: { of: Cause }) {
  const what = of.command ?? of.title ?? of.tool ?? "";
  return (
    <span className="origin" title={oneLine([of.prompt, what].filter(Boolean).join(": "))}>
      {of.agent && <span className="agent">{oneLine(of.agent)}</span>}
      <span className="stretch">{oneLine(of.prompt ?? (what || "outside edit"))}</span>
      <time>{when(of.time)}</time>
      <span className="id">{of.id}</span>
    </span>
  );
}
