import { useMemo, useState } from "react";
import { Changes } from "../diff/Changes";
import { Button } from "../parts/controls";
import { Narrowed } from "../parts/Narrowed";
import { Panel } from "../parts/Panel";
import { onEnter } from "../parts/keys";
import { useShell } from "../shell";
import { forServer } from "../typedTime";
import { moment, oneLine } from "../wording";

export function CompareView({ from, to = "" }: { from: string; to?: string }) {
  const { replace, filter, overview } = useShell();
  const [everything, setEverything] = useState(false);
  const path = everything ? undefined : filter.path;
  const since = overview.spans[0]?.first ?? new Date().toISOString();
  const subject = useMemo(
    () => ({ id: forServer(from, since), to: forServer(to, since) }),
    [from, to],
  );
  const isOpenEnded = ["", "now", "last"].includes(to);
  const [typed, setTyped] = useState({ from, to });
  const compare = () =>
    replace({ is: "compare", from: typed.from.trim() || from, to: typed.to.trim() });
  const field = (name: "from" | "to", label: string, placeholder: string) => (
    <label className="field">
      <span>{label}</span>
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
        An id, a label, or a time such as “10 min ago” or “{moment(since)}”. Or shift-click a second
        row of the timeline.
      </p>
      <Narrowed by={{ path }} showAll={() => setEverything(true)} />
    </>
  );
  return (
    <Panel title={oneLine(`From ${from} to ${to || "now"}`)} about={about}>
      <Changes of={subject} path={path} version={isOpenEnded && overview.status.snapshot_count} />
    </Panel>
  );
}
