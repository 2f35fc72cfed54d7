import { History } from "lucide-react";
import { useMemo } from "react";
import { Code } from "../diff/Code";
import { colourer } from "../diff/syntax";
import { Button } from "../parts/controls";
import { usePages } from "../parts/loading";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Trouble, Warnings } from "../parts/states";
import { VirtualList } from "../parts/VirtualList";
import { useShell } from "../shell";
import { oneLine } from "../wording";
import { Origin } from "./Origin";

/** The call and prompt behind each line of a file as it is now. */
export function BlameView({ path }: { path: string }) {
  const { api, open, showHistory } = useShell();
  const pages = usePages(
    (start: number = 1) => api.blame(path, start),
    ({ lines, line_count }) => {
      const last = lines.at(-1)?.line ?? line_count;
      return last < line_count ? last + 1 : null;
    },
    path,
  );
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
              </div>
            </div>
          )}
        </VirtualList>
      )}
    </Panel>
  );
}
