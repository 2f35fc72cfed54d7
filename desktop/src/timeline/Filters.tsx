import { ListCollapse, X } from "lucide-react";
import { memo, useEffect, useLayoutEffect, useState } from "react";
import { Button } from "../parts/controls";
import { useShell } from "../shell";
import { oneLine, when } from "../wording";

const TYPING_MS = 300;

export const Filters = memo(
  (props: { withoutCalls: boolean; setWithoutCalls(on: boolean): void }) => {
    const { filter, setFilter, overview } = useShell();
    const [typed, setTyped] = useState(filter.typed ?? "");
    useLayoutEffect(() => setTyped(filter.typed ?? ""), [filter.typed]);
    useEffect(() => {
      if (typed === (filter.typed ?? "")) return;
      const next = { session: filter.session, path: typed || undefined };
      const timer = setTimeout(() => setFilter(next, !!typed && !!filter.typed), TYPING_MS);
      return () => clearTimeout(timer);
    }, [typed, filter]);
    const { sessions } = overview;
    const unlisted = filter.session && !sessions.some((each) => each.session === filter.session);
    return (
      <div className="filters">
        <select
          aria-label="Session"
          value={filter.session ?? ""}
          onChange={(event) =>
            setFilter({ path: filter.typed, session: event.target.value || undefined })
          }
        >
          <option value="">All sessions</option>
          {unlisted && <option value={filter.session}>{oneLine(filter.session!)}</option>}
          {sessions.map(({ agent, session, prompt, last }) => (
            <option key={`${agent} ${session}`} value={session}>
              {oneLine(`${agent}: ${prompt.slice(0, 50) || session} (${when(last)})`)}
            </option>
          ))}
        </select>
        <input
          aria-label="Path"
          placeholder="File or folder"
          spellCheck={false}
          data-key="f"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        {(filter.typed || filter.session) && (
          <Button icon={X} label="Clear the filters" look="quiet" onClick={() => setFilter({})} />
        )}
        <Button
          icon={ListCollapse}
          label="Hide the calls of each prompt"
          look="quiet"
          aria-pressed={props.withoutCalls}
          onClick={() => props.setWithoutCalls(!props.withoutCalls)}
        />
      </div>
    );
  },
);
