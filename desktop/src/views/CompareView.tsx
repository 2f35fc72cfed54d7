import { useState } from "react";
import { Changes } from "../diff/Changes";
import { Button } from "../parts/controls";
import { Panel } from "../parts/Panel";
import { onEnter } from "../parts/keys";
import { useShell } from "../shell";

export function CompareView({ from, to }: { from: string; to: string }) {
  const { replace, filter } = useShell();
  const [typed, setTyped] = useState({ from, to });
  const compare = () =>
    replace({ is: "compare", from: typed.from.trim() || from, to: typed.to.trim() });
  const field = (name: "from" | "to", label: string, placeholder: string) => (
    <label className="field">
      {label}
      <input
        className="mono"
        spellCheck={false}
        placeholder={placeholder}
        value={typed[name]}
        onChange={(event) => setTyped({ ...typed, [name]: event.target.value })}
        onKeyDown={onEnter(compare)}
      />
    </label>
  );
  const about = (
    <>
      <div className="actions">
        {field("from", "From", from)}
        {field("to", "To", "now")}
        <Button onClick={compare}>Compare</Button>
      </div>
      <p className="faint">
        An id, a label or a time such as “10 min ago”. Or shift-click a second row of the timeline.
      </p>
    </>
  );
  return (
    <Panel title={`From ${from} to ${to || "now"}`} about={about}>
      <Changes from={from} to={to || undefined} paths={filter.path ? [filter.path] : undefined} />
    </Panel>
  );
}
