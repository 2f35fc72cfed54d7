import { Button } from "../parts/controls";
import { Empty } from "../parts/states";
import { useShell } from "../shell";
import { oneLine } from "../wording";

/** The filters leave no row. If a typed path is why, this offers those that it may mean. */
export function NoMatch() {
  const { filter, setFilter } = useShell();
  const { choices, session } = filter;
  return (
    <Empty title={["No change matches.", "Do you mean this?"][choices.length] ?? "Which one?"}>
      {!!choices.length && (
        <div className="choices" role="group" aria-label="Paths">
          {choices.map((path) => (
            <button
              key={path}
              type="button"
              className="link mono"
              onClick={() => setFilter({ session, path })}
            >
              {oneLine(path)}
            </button>
          ))}
        </div>
      )}
      <Button onClick={() => setFilter({})}>Show all</Button>
    </Empty>
  );
}
