import { Panel } from "../parts/Panel";

const KEYS = [
  ["j k", "Older or newer, in the timeline. So do the arrows"],
  ["Enter", "Open it"],
  ["n p", "Next or previous change in a diff"],
  ["v", "Mark the next file of a diff as viewed"],
  ["s", "Unified or side by side"],
  ["u U", "Plan an undo of the call, or of its turn. On a restore, a redo"],
  ["r R", "Plan a restore to just after the change, or to just before"],
  ["Ctrl+Enter", "Apply the plan that is shown"],
  ["c", "Compare with now, or with any point"],
  ["/", "Search"],
  ["f", "Filter by path"],
  ["w", "Sessions, worktrees and forks"],
  ["t", "Go to the timeline"],
  ["Esc", "Back"],
];

export function KeysView() {
  return (
    <Panel title="Keys">
      <div className="scroller prose" role="region" aria-label="Keys" tabIndex={0}>
        <dl>
          {KEYS.map(([keys, does]) => (
            <div key={keys}>
              <dt>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{does}</dd>
            </div>
          ))}
        </dl>
      </div>
    </Panel>
  );
}
