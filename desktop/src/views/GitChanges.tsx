import { GitCommitHorizontal } from "lucide-react";
import { useShell } from "../shell";
import { capital, oneLine } from "../wording";

/** What was done to git's own state. With an id, a line leads to the change that did it. */
export function GitChanges({ of }: { of: { did: string; id?: string }[] }) {
  const { open } = useShell();
  if (!of.length) return null;
  return (
    <ul className="git-changes" aria-label="In git">
      {of.map(({ did, id }, at) => (
        <li key={at}>
          <GitCommitHorizontal size={14} className="info" aria-hidden />
          {id ? (
            <button type="button" className="link" onClick={() => open({ is: "change", id })}>
              {oneLine(capital(did))}
            </button>
          ) : (
            oneLine(capital(did))
          )}
        </li>
      ))}
    </ul>
  );
}
