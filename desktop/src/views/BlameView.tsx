import { History, Undo2 } from "lucide-react";
import { useMemo } from "react";
import { Code } from "../diff/Code";
import { colourer } from "../diff/syntax";
import type { Api } from "../mcp/api";
import { Button } from "../parts/controls";
import { usePages } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Notice, Trouble, Warnings } from "../parts/states";
import { VirtualList } from "../parts/VirtualList";
import { plan, useShell } from "../shell";
import { oneLine } from "../wording";
import { Origin } from "./Origin";

/** A file that is not there may have been renamed. */
async function blame(api: Api, path: string, start: number) {
  try {
    return await api.blame(path, start);
  } catch (error) {
    const [now = path] = (await api.names(path)).names;
    if (now === path) throw error;
    return api.blame(now, start);
  }
}

/** The call and prompt behind each line of a file as it is now. */
export function BlameView({ path: asked }: { path: string }) {
  const { api, overview, open, showHistory } = useShell();
  const pages = usePages(
    (start: number = 1, again) => blame(again ? api.following : api, asked, start),
    ({ lines, line_count }) => {
      const last = lines.at(-1)?.line ?? line_count;
      return last < line_count ? last + 1 : null;
    },
    asked,
    overview.status.snapshot_count,
  );
  const path = pages.value?.[0].path ?? asked;
  const [rows, colours] = useMemo(() => {
    const lines = (pages.value ?? []).flatMap((page) => page.lines);
    const origins = new Map(
      pages.value?.flatMap((page) => page.snapshots).map((each) => [each.id, each]),
    );
    const rows = lines.map((each, at) => ({
      ...each,
      origin: origins.get(each.id ?? ""),
      key: `${each.line}`,
      heads: lines[at - 1]?.id !== each.id,
    }));
    return [
      rows,
      colourer(
        path,
        lines.map((each) => each.text),
      ),
    ] as const;
  }, [pages.value]);
  const about = (
    <>
      <div className="actions">
        <Button icon={History} onClick={() => showHistory(path)}>
          History
        </Button>
      </div>
      {path !== asked && (
        <Notice tone="info">
          It was called <code>{oneLine(asked)}</code>.
        </Notice>
      )}
      <Warnings
        of={pages.value?.[0].warnings.filter((each) => !each.includes("start_line")) ?? []}
      />
      {pages.value && <Trouble {...pages} />}
    </>
  );
  return (
    <Panel title={`Blame: ${oneLine(path)}`} about={about}>
      {!pages.value ? (
        pages.failure ? (
          <Failed {...pages} failure={pages.failure} />
        ) : (
          <Loading />
        )
      ) : !rows.length ? (
        <Empty title="This file has no lines." />
      ) : (
        <VirtualList
          role="region"
          aria-label="Lines"
          className="results"
          rows={rows}
          height={() => 22}
          onNearEnd={pages.more}
        >
          {({ origin, line, heads }, index) => (
            <div className={`blamed ${heads ? "heads" : ""}`}>
              {heads && origin ? (
                <button
                  type="button"
                  className="cause"
                  onClick={() => open({ is: "change", id: origin.id })}
                >
                  <Origin of={origin} />
                </button>
              ) : (
                <span className="cause faint">{heads && "no longer kept"}</span>
              )}
              <div className="half">
                <span className="number">{line}</span>
                <Code tokens={colours(index)} />
                {origin && origin.title !== "first snapshot" && (
                  <Button
                    icon={Undo2}
                    label={`Undo line ${line}`}
                    title="Undo the hunk that wrote this line"
                    look="quiet"
                    onClick={() => open(plan({ do: "undo line", path, line }))}
                  />
                )}
              </div>
            </div>
          )}
        </VirtualList>
      )}
    </Panel>
  );
}
