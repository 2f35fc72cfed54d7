import { Bookmark, CircleCheck, CircleX, GitBranch, Pencil, RotateCcw } from "lucide-react";
import { GitCommitHorizontal, Pause, Shield, SquareTerminal, Trash2, User } from "lucide-react";
import { memo } from "react";
import type { Snapshot } from "../mcp/results";
import { Badge, Lines } from "../parts/controls";
import { author, clock, count, headline, moment, oneLine, touched } from "../wording";
import { isSnapshot, type Event } from "./rows";

const CAUSES = { outside: User, manual: Bookmark, restore: RotateCcw, safety: Shield };

/** One snapshot or run. */
export const EventLine = memo(({ event }: { event: Event }) => {
  const snapshot = isSnapshot(event) ? event : undefined;
  const [Icon, tone] = iconOf(event);
  return (
    <>
      <Icon size={14} className={tone} aria-hidden />
      <div className="stretch">
        <div className="first">
          <span
            className={`stretch ${event.command ? "mono" : ""} ${snapshot?.undone ? "undone" : ""}`}
          >
            {oneLine(headline(event))}
          </span>
          {!!event.elsewhere.length && <Badge>wrote elsewhere</Badge>}
          {!snapshot && <Outcome event={event} />}
          <time title={moment(event.time)}>{clock(event.time)}</time>
        </div>
        {snapshot && (
          <div className="second">
            <Marks snapshot={snapshot} />
            <span className="stretch">{oneLine(detailOf(snapshot))}</span>
            <Lines added={snapshot.lines_added} removed={snapshot.lines_removed} />
            <span className="id">{snapshot.id}</span>
          </div>
        )}
      </div>
    </>
  );
});

export function Outcome({ event }: { event: Event }) {
  if (event.verdict === "failed") return <Badge tone="bad">failed</Badge>;
  if (!event.is_check) return null;
  return event.verdict === "passed" ? (
    <Badge tone="good">passed</Badge>
  ) : (
    <Badge>result unknown</Badge>
  );
}

/** What to know before relying on a snapshot. */
export function Marks({ snapshot }: { snapshot: Snapshot }) {
  const gap = snapshot.changes.some(
    (each) =>
      each.change === "unsaved" || (each.kind === "gap" && !each.ignored && each.path !== ".git"),
  );
  return (
    <>
      {snapshot.mass_deletion && (
        <Badge tone="bad">{count(snapshot.deleted_count, "file")} deleted</Badge>
      )}
      <Outcome event={snapshot} />
      {snapshot.subagent && <Badge>↳ {oneLine(snapshot.subagent.name ?? "subagent")}</Badge>}
      {snapshot.state !== "standing" && <Badge>{snapshot.state}</Badge>}
      {snapshot.interrupted && <Badge tone="bad">interrupted</Badge>}
      {gap && <Badge tone="warn">not all saved</Badge>}
      {snapshot.uncertain && <Badge tone="warn">owner uncertain</Badge>}
      {snapshot.partly_protected && <Badge tone="warn">partly protected</Badge>}
      {snapshot.labels.map((label) => (
        <Badge key={label} tone="info">
          {oneLine(label)}
        </Badge>
      ))}
    </>
  );
}

function detailOf(snapshot: Snapshot): string {
  if (snapshot.divider || snapshot.title) return touched(snapshot);
  if (snapshot.command) return [...snapshot.git, touched(snapshot)].filter(Boolean).join(", ");
  if (snapshot.git.length) return snapshot.change_count ? snapshot.git.join(", ") : "git";
  if (snapshot.cause !== "call") return author(snapshot);
  const [only] = snapshot.changes;
  const { change_count: all, file_count: files } = snapshot;
  return all === 1 && only ? only.change : files ? count(files, "file") : count(all, "folder");
}

function iconOf(event: Event) {
  if (!isSnapshot(event)) {
    if (event.verdict === "failed") return [CircleX, "bad"] as const;
    if (event.verdict === "passed" && event.is_check) return [CircleCheck, "good"] as const;
    return [SquareTerminal, "faint"] as const;
  }
  if (event.divider) return [GitBranch, "info"] as const;
  if (event.title === "recording paused") return [Pause, "warn"] as const;
  if (event.mass_deletion) return [Trash2, "bad"] as const;
  if (event.git.length && !event.change_count) return [GitCommitHorizontal, "info"] as const;
  if (event.cause === "call") return [event.command ? SquareTerminal : Pencil, "faint"] as const;
  return [CAUSES[event.cause], event.cause === "restore" ? "info" : "faint"] as const;
}
