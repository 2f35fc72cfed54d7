import { ChevronDown, ChevronRight, ChevronsDownUp, ChevronsUpDown } from "lucide-react";
import { Columns2, Rows2, UnfoldVertical } from "lucide-react";
import { memo, useEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { asFailure, type Failure } from "../mcp/transport";
import { Badge, Button, Lines } from "../parts/controls";
import { Trouble } from "../parts/states";
import { useAtLeast } from "../parts/useAtLeast";
import { VirtualList, type Scroller } from "../parts/VirtualList";
import { useShell, type Place } from "../shell";
import { count, number, oneLine } from "../wording";
import { Code } from "./Code";
import type { FileDiff } from "./patch";
import { fileRows, type Cell, type Row } from "./rows";

// With more files than this, the list of them says more than their lines.
const OPEN_UP_TO = 12;
const TWO_COLUMNS = 480;
const SIGNS = { same: " ", added: "+", removed: "−" };
const TONES = { added: "good", deleted: "bad", unsaved: "warn", saved: "plain" };

interface Props {
  files: FileDiff[];
  /** How many there are, where more are still to come. */
  total?: number;
  more?(): void;
  /** The state on the left, from which the lines between hunks can be read. */
  from?: string;
  at?: Place;
  /** What stands at the end of a file's heading. */
  extras?(file: FileDiff): ReactNode;
  /** Words in place of "added" or "deleted". */
  badge?(file: FileDiff): ReactNode;
}

export function Diff({ files, total = files.length, more, from, at, extras, badge }: Props) {
  const shell = useShell();
  const frame = useRef<HTMLDivElement>(null);
  const scroller = useRef<Scroller>(null);
  const roomy = useAtLeast(frame, TWO_COLUMNS);
  const sideBySide = shell.sideBySide && roomy;
  const [opened, setOpened] = useState({
    all: total <= OPEN_UP_TO,
    but: new Map(at && [[at.path, true]]),
  });
  const [wholes, setWholes] = useState(new Map<string, string[]>());
  const [failure, setFailure] = useState<Failure>();
  const [top, setTop] = useState(0);

  const rows = useMemo(
    () =>
      files.flatMap((file): Row[] => {
        const open = opened.but.get(file.path) ?? (opened.all || !!file.urgent);
        const heading: Row = { is: "file", key: file.path, file, open };
        return open ? [heading, ...fileRows(file, sideBySide, wholes.get(file.path))] : [heading];
      }),
    [files, opened, sideBySide, wholes],
  );

  const target = useMemo(() => (at ? rows.findIndex((row) => holds(row, at)) : -1), [rows, at]);
  const arrived = useRef(!at);
  useEffect(() => {
    if (arrived.current) return;
    if (target < 0) return more?.();
    arrived.current = true;
    scroller.current!.show(target, "center");
  });

  async function showWhole(path: string) {
    try {
      const lines = (await shell.api.file(from!, path)).replace(/\n$/, "").split("\n");
      setWholes((old) => new Map(old).set(path, lines));
    } catch (error) {
      setFailure(asFailure(error));
    }
  }

  /** To the next file, or the next run of changed lines. */
  function jump(step: 1 | -1) {
    let index = scroller.current!.top() + step;
    const starts = () => isChanged(rows[index]) && !isChanged(rows[index - 1]);
    while (rows[index] && rows[index].is !== "file" && !starts()) index += step;
    if (rows[index]) scroller.current!.show(index, "start");
  }

  function draw(row: Row, index: number) {
    const { file } = row;
    if (row.is === "line" || row.is === "pair") return <Line row={row} found={index === target} />;
    if (row.is === "note") return <div className="aside">{file.note}</div>;
    if (row.is === "skipped") {
      // The end of a file that is still coming would be taken for unchanged.
      const partial = more !== undefined && file === files.at(-1);
      return (
        <button
          type="button"
          className="aside skipped"
          disabled={!from || partial}
          onClick={() => showWhole(file.path)}
        >
          <UnfoldVertical size={13} aria-hidden /> {count(row.count, "unchanged line")}
          <span className="mono stretch">{oneLine(row.heading)}</span>
        </button>
      );
    }
    const toggle = () =>
      setOpened({ ...opened, but: new Map(opened.but).set(file.path, !row.open) });
    const Chevron = row.open ? ChevronDown : ChevronRight;
    return (
      <div className="file" role="group" aria-label={oneLine(file.path)}>
        <button type="button" className="name" aria-expanded={row.open} onClick={toggle}>
          <Chevron size={14} aria-hidden />
          <span className="mono">{oneLine(file.path) + (file.kind === "folder" ? "/" : "")}</span>
        </button>
        {badge?.(file) ??
          (file.change !== "modified" && (
            <Badge tone={TONES[file.change]}>{file.change.replace("unsaved", "not saved")}</Badge>
          ))}
        {file.ignored && <Badge>ignored</Badge>}
        <Lines added={file.lines_added} removed={file.lines_removed} />
        {extras && <span className="extras">{extras(file)}</span>}
      </div>
    );
  }

  const inside = top > 0 && rows[top]?.is !== "file" ? rows[top]?.file : undefined;
  return (
    <div className="diff" ref={frame}>
      <div className="toolbar">
        <span>
          {more
            ? `${number(files.length)} of ${count(total, "path")} read`
            : count(files.length, "path")}
        </span>
        <span className="mono stretch">{inside && oneLine(inside.path)}</span>
        <button hidden data-key="n" onClick={() => jump(1)} />
        <button hidden data-key="p" onClick={() => jump(-1)} />
        <Button
          icon={opened.all ? ChevronsDownUp : ChevronsUpDown}
          label={opened.all ? "Collapse all files" : "Expand all files"}
          look="quiet"
          onClick={() => setOpened({ all: !opened.all, but: new Map() })}
        />
        {roomy && (
          <span className="switch">
            {[false, true].map((choice) => (
              <Button
                key={`${choice}`}
                icon={choice ? Columns2 : Rows2}
                aria-pressed={sideBySide === choice}
                shortcut={sideBySide === choice ? undefined : "s"}
                onClick={() => shell.setSideBySide(choice)}
              >
                {choice ? "Side by side" : "Unified"}
              </Button>
            ))}
          </span>
        )}
      </div>
      <Trouble failure={failure} />
      <VirtualList
        role="region"
        aria-label="Changed lines"
        rows={rows}
        height={(row) =>
          row.is === "file" ? 34 : row.is === "line" || row.is === "pair" ? 20 : 26
        }
        scroller={scroller}
        onNearEnd={more}
        onView={setTop}
      >
        {draw}
      </VirtualList>
    </div>
  );
}

const cellsOf = (row?: Row) =>
  row?.is === "line" ? [row.cell] : row?.is === "pair" ? [row.left, row.right] : [];
const isChanged = (row?: Row) => cellsOf(row).some((cell) => cell?.line.side !== "same");
const holds = (row: Row, { path, side, line }: Place) =>
  row.file.path === path &&
  cellsOf(row).some((cell) => cell?.line[side === "added" ? "new" : "old"] === line);

const Line = memo(({ row, found }: { row: Row & { is: "line" | "pair" }; found: boolean }) => (
  <div className={`line ${found ? "found" : ""}`}>
    {row.is === "line" ? (
      <Half cell={row.cell} numbers={["old", "new"]} />
    ) : (
      <>
        <Half cell={row.left} numbers={["old"]} />
        <Half cell={row.right} numbers={["new"]} />
      </>
    )}
  </div>
));

function Half({ cell, numbers }: { cell?: Cell; numbers: ("old" | "new")[] }) {
  if (!cell) return <div className="half absent" />;
  const { line } = cell;
  return (
    <div className={`half ${line.side}`}>
      {numbers.map((which) => (
        <span key={which} className="number">
          {line[which]}
        </span>
      ))}
      <span className="sign">{SIGNS[line.side]}</span>
      <Code {...cell.paint()} />
      {line.noNewline && <span className="remark">no newline</span>}
    </div>
  );
}
