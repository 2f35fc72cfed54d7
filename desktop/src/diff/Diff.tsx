import { ChevronDown, ChevronRight, ChevronsDownUp, ChevronsUpDown } from "lucide-react";
import { Columns2, List, Rows2, UnfoldVertical } from "lucide-react";
import { memo, useEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { asFailure, type Failure } from "../mcp/transport";
import { Badge, Button, Check, Lines } from "../parts/controls";
import { Trouble } from "../parts/states";
import { useAtLeast } from "../parts/useAtLeast";
import { VirtualList, type Scroller } from "../parts/VirtualList";
import { useShell, type Place } from "../shell";
import { count, number, oneLine } from "../wording";
import { withBars, type Bars } from "./bars";
import { Code } from "./Code";
import { linesOf, type Context } from "./context";
import { FileList } from "./FileList";
import { Images, type Reader } from "./Images";
import type { FileDiff } from "./patch";
import { fileRows, type Cell, type Row } from "./rows";
import { useViewed } from "./useViewed";

// With more files than this, the list of them says more than their lines.
const OPEN_UP_TO = 12;
const TWO_COLUMNS = 480;
const LIST_BESIDE = 700;
const HEIGHTS = { file: 34, line: 20, pair: 20, note: 26, bar: 26, skipped: 26, images: 262 };
const SIGNS = { same: " ", added: "+", removed: "−" };
const TONES = { added: "good", deleted: "bad", unsaved: "warn", saved: "plain" };

interface Props {
  files: FileDiff[];
  /** How many there are, where more are still to come. */
  total?: number;
  more?(): void;
  /** For pictures, and for the lines around hunks. */
  read?: Reader;
  /** Given for a diff to review, whose files can be marked as viewed: the state it leads from. */
  reviewing?: string;
  /** Whether the list of files is open at first, where there is room beside the lines. */
  listed?: boolean;
  at?: Place;
  /** What stands at the end of a file's heading. */
  extras?(file: FileDiff): ReactNode;
  /** Words in place of "added" or "deleted". */
  badge?(file: FileDiff): ReactNode;
  /** What stands before a file's name. */
  lead?(file: FileDiff): ReactNode;
  bars?: Bars;
  /** More for the toolbar. */
  tools?: ReactNode;
}

const versionOf = (file: FileDiff) => `${file.path}\0${file.blobs}`;

export function Diff(props: Props) {
  const { files, total = files.length, more, read, reviewing, at, extras, badge } = props;
  const shell = useShell();
  const frame = useRef<HTMLDivElement>(null);
  const scroller = useRef<Scroller>(null);
  const roomy = useAtLeast(frame, TWO_COLUMNS);
  const sideBySide = shell.sideBySide && roomy;
  const [opened, setOpened] = useState({
    all: total <= OPEN_UP_TO,
    but: new Map(at && [[at.path, true]]),
  });
  const [contexts, setContexts] = useState(new Map<string, Context>());
  const hasRoomForList = useAtLeast(frame, LIST_BESIDE);
  const [listed = props.listed && hasRoomForList && total > 1, setListed] = useState<boolean>();
  const viewed = useViewed(shell.overview.status.workspace, reviewing ?? "");
  const isViewed = (file: FileDiff) => !!reviewing && viewed.has(file);
  const viewedCount = useMemo(() => files.filter(isViewed).length, [files, viewed.known]);
  // The end of a file that is still coming would be taken for unchanged.
  const isReadable = (file: FileDiff) => !!read && !(more && file === files.at(-1));
  const [failure, setFailure] = useState<Failure>();
  const [top, setTop] = useState(0);

  const rows = useMemo(
    () =>
      files.flatMap((file): Row[] => {
        const open =
          opened.but.get(file.path) ?? ((opened.all && !isViewed(file)) || !!file.urgent);
        const heading: Row = { is: "file", key: file.path, file, open };
        if (!open) return [heading];
        const context = contexts.get(versionOf(file));
        const lines = fileRows(file, { sideBySide, readable: isReadable(file), context });
        return [heading, ...withBars(file, lines, props.bars?.lines(file))];
      }),
    [files, opened, sideBySide, contexts, viewed.known, !props.bars],
  );

  const target = useMemo(() => (at ? rows.findIndex((row) => holds(row, at)) : -1), [rows, at]);
  const arrived = useRef(!at);
  useEffect(() => {
    if (arrived.current) return;
    if (target < 0) return more?.();
    arrived.current = true;
    scroller.current!.show(target, "center");
  });

  async function openStretch(file: FileDiff, from: number) {
    try {
      const lines = contexts.get(versionOf(file))?.lines ?? linesOf(await read!(file, "before"));
      setContexts((old) => {
        const opened = [...(old.get(versionOf(file))?.opened ?? []), from];
        return new Map(old).set(versionOf(file), { lines, opened });
      });
      setFailure(undefined);
    } catch (error) {
      setFailure(asFailure(error));
    }
  }

  // Scrolling has to wait for the rows that opening or closing the file brings.
  const [goal, setGoal] = useState<{ path: string }>();
  useEffect(() => {
    const index = goal ? rows.findIndex((row) => row.key === goal.path) : -1;
    if (index >= 0) scroller.current!.show(index, "start");
  }, [goal]);
  const setOpen = (file: FileDiff, open?: boolean) => {
    const but = new Map(opened.but);
    if (open === undefined) but.delete(file.path);
    else but.set(file.path, open);
    setOpened({ ...opened, but });
  };
  function goTo(file: FileDiff) {
    setOpen(file, true);
    setGoal({ path: file.path });
  }
  function mark(file: FileDiff, on: boolean) {
    viewed.set(file, on);
    setOpen(file, on ? undefined : true);
    if (file === rows[top]?.file) setGoal({ path: file.path });
  }
  /** Goes through a review by one key: on the file at the top, or the next that is not viewed. */
  function markNext() {
    const { file: first } = rows[scroller.current!.top()] ?? rows[0];
    const next = files.slice(files.indexOf(first)).find((file) => !isViewed(file));
    if (next) mark(next, true);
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
    if (row.is === "bar") return <div className="bar">{props.bars!.draw(file, row.index)}</div>;
    if (row.is === "images") return <Images file={file} read={read!} />;
    if (row.is === "skipped") {
      return (
        <button
          type="button"
          className="aside skipped"
          disabled={!isReadable(file)}
          onClick={() => openStretch(file, row.from)}
        >
          <UnfoldVertical size={13} aria-hidden />{" "}
          {row.count ? count(row.count, "unchanged line") : "To the end of the file"}
          <span className="mono stretch">{oneLine(row.heading)}</span>
        </button>
      );
    }
    const toggle = () => setOpen(file, !row.open);
    const Chevron = row.open ? ChevronDown : ChevronRight;
    return (
      <div className="file" role="group" aria-label={oneLine(file.path)}>
        {props.lead?.(file)}
        <button type="button" className="name" aria-expanded={row.open} onClick={toggle}>
          <Chevron size={14} aria-hidden />
          <span className="mono">
            {file.renamed_from && <span className="former">{oneLine(file.renamed_from)} → </span>}
            {oneLine(file.path) + (file.kind === "folder" ? "/" : "")}
          </span>
        </button>
        {badge?.(file) ??
          (file.change !== "modified" && (
            <Badge tone={TONES[file.change]}>{file.change.replace("unsaved", "not saved")}</Badge>
          ))}
        {file.renamed_from && <Badge tone="info">renamed</Badge>}
        {file.ignored && <Badge>ignored</Badge>}
        <Lines added={file.lines_added} removed={file.lines_removed} />
        <span className="ending">
          {extras && <span className="extras">{extras(file)}</span>}
          {reviewing && (
            <Check on={isViewed(file)} set={(on) => mark(file, on)}>
              Viewed
            </Check>
          )}
        </span>
      </div>
    );
  }

  const [noun, counted] = useMemo(
    () => [
      files.some((file) => file.kind === "folder") ? "path" : "file",
      files.filter((file) => file.kind !== "git").length,
    ],
    [files],
  );
  const inside = top > 0 && rows[top]?.is !== "file" ? rows[top]?.file : undefined;
  return (
    <div className="diff" ref={frame}>
      <div className="toolbar">
        <Button
          icon={List}
          look="quiet"
          title="List the files"
          aria-expanded={!!listed}
          onClick={() => setListed(!listed)}
        >
          {more ? `${number(counted)} of ${count(total, noun)} read` : count(counted, noun)}
          {viewedCount > 0 && `, ${number(viewedCount)} viewed`}
        </Button>
        <span className="mono stretch">{inside && oneLine(inside.path)}</span>
        {props.tools}
        <button hidden data-key="n" onClick={() => jump(1)} />
        <button hidden data-key="p" onClick={() => jump(-1)} />
        {reviewing && <button hidden data-key="v" onClick={markNext} />}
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
      <div className="diff-body">
        {listed && (
          <FileList {...{ files, isViewed, more }} current={rows[top]?.file} show={goTo} />
        )}
        <VirtualList
          role="region"
          aria-label="Changed lines"
          rows={rows}
          height={(row) => HEIGHTS[row.is]}
          scroller={scroller}
          onNearEnd={more}
          onView={setTop}
        >
          {draw}
        </VirtualList>
      </div>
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
