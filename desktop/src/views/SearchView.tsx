import { useMemo, useState } from "react";
import { Code } from "../diff/Code";
import { colourer } from "../diff/syntax";
import type { Range } from "../diff/words";
import type { Match } from "../mcp/results";
import { Check } from "../parts/controls";
import { usePages } from "../parts/loading";
import { Narrowed } from "../parts/Narrowed";
import { Panel } from "../parts/Panel";
import { Empty, Failed, Loading, Trouble, Warnings } from "../parts/states";
import { VirtualList } from "../parts/VirtualList";
import { useShell } from "../shell";
import { count, oneLine, when } from "../wording";
import { Origin } from "./Origin";

const MENTIONS = 4;

/** Which changes added or removed some text. */
export function SearchView({ query, regex = false }: { query: string; regex?: boolean }) {
  const { api, overview, filter, open, replace } = useShell();
  const [everything, setEverything] = useState(false);
  const [allMentions, setAllMentions] = useState(false);
  const within = everything ? {} : { session: filter.session, path: filter.path };
  const pages = usePages(
    (cursor: string | undefined, again) =>
      (again ? api.following : api).search(query, regex, within, cursor),
    (page) => page.next_cursor,
    [query, regex, within],
    overview.status.snapshot_count,
  );
  const mentions = pages.value?.flatMap((page) => page.mentions) ?? [];
  const rows = useMemo(() => {
    const matches = (pages.value ?? []).flatMap((page) => page.matches);
    return matches.map((match, at) => ({
      key: `${at}`,
      match,
      heads: matches[at - 1]?.id !== match.id,
    }));
  }, [pages.value]);
  const about = (
    <>
      <div className="facts">
        <span role="status">
          {pages.value && count(rows.length, "line")}
          {rows.length > 1 && ", newest first"}
          {pages.more && ". There are more."}
        </span>
        {pages.more && (
          <button type="button" className="link" onClick={pages.more}>
            Load more
          </button>
        )}
        <Check on={regex} set={(regex) => replace({ is: "search", query, regex })}>
          Regular expression
        </Check>
      </div>
      <Narrowed by={within} showAll={() => setEverything(true)} />
      {mentions
        .slice(0, allMentions ? undefined : MENTIONS)
        .map(({ id, time, agent, where, text }) => (
          <button
            type="button"
            key={`${time} ${where}`}
            className="origin"
            disabled={!id}
            onClick={() => open({ is: "change", id: id! })}
          >
            <span className="faint">In a {where}</span>
            <span className="agent">{oneLine(agent)}</span>
            <span className={`stretch ${id ? "link" : ""}`}>{oneLine(text)}</span>
            <time>{when(time)}</time>
          </button>
        ))}
      {!allMentions && mentions.length > MENTIONS && (
        <button type="button" className="link" onClick={() => setAllMentions(true)}>
          {count(mentions.length - MENTIONS, "more prompt or command", "more prompts and commands")}
        </button>
      )}
      <Warnings of={pages.value?.flatMap((page) => page.warnings) ?? []} />
      {pages.value && <Trouble {...pages} />}
    </>
  );
  const show = ({ id, path, line, change }: Match) =>
    open({ is: "change", id, path, at: { path, line, side: change } });
  return (
    <Panel title={`Search: ${oneLine(query)}`} about={about}>
      {!pages.value ? (
        pages.failure ? (
          <Failed {...pages} failure={pages.failure} />
        ) : (
          <Loading>Searching</Loading>
        )
      ) : !rows.length && !pages.more ? (
        <Empty
          title={`No recorded change${within.path || within.session ? " within the filter" : ""} added or removed this.`}
        >
          {!pages.value[0].warnings.length && <p>Capitals count.</p>}
        </Empty>
      ) : (
        <VirtualList
          role="region"
          aria-label="Matches"
          className="results"
          rows={rows}
          height={(row) => (row.heads ? 76 : 42)}
          onNearEnd={pages.more}
        >
          {({ match, heads }) => (
            <>
              {heads && (
                <div className="file">
                  <Origin of={match} />
                </div>
              )}
              <button type="button" className="match" onClick={() => show(match)}>
                <span className="place">
                  {oneLine(match.path)}:{match.line} {match.change}
                </span>
                <span className={`half ${match.change}`}>
                  <span className="sign">{match.change === "added" ? "+" : "−"}</span>
                  <Code
                    tokens={colourer(match.path, [match.text])(0)}
                    marks={regex ? [] : found(match.text, query)}
                  />
                </span>
              </button>
            </>
          )}
        </VirtualList>
      )}
    </Panel>
  );
}

function found(text: string, query: string): Range[] {
  const at = text.indexOf(query);
  return at < 0 ? [] : [[at, at + query.length]];
}
