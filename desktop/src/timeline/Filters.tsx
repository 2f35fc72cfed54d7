import { X } from "lucide-react";
import { memo, useEffect, useState } from "react";
import { Button } from "../parts/controls";
import { useShell } from "../shell";
import { oneLine, when } from "../wording";

const TYPING_MS = 300;

export const Filters = memo(() => {
  const { filter, setFilter, overview } = useShell();
  const [typed, setTyped] = useState(filter.path ?? "");
  useEffect(() => setTyped(filter.path ?? ""), [filter.path]);
  useEffect(() => {
    if (typed === (filter.path ?? "")) return;
    const timer = setTimeout(() => setFilter({ ...filter, path: typed || undefined }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, filter]);
  const { sessions } = overview;
  const unlisted = filter.session && !sessions.some((each) => each.session === filter.session);
  return (
    <div className="filters">
      <select
        aria-label="Session"
        value={filter.session ?? ""}
        onChange={(event) => setFilter({ ...filter, session: event.target.value || undefined })}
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
      {(filter.path || filter.session) && (
        <Button icon={X} label="Clear the filters" look="quiet" onClick={() => setFilter({})} />
      )}
    </div>
  );
});
