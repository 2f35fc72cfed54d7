import { ChevronLeft, ChevronRight, GitBranch, GitFork, History } from "lucide-react";
import { Keyboard, Moon, Search, Stethoscope, Sun } from "lucide-react";
import { useLayoutEffect, useState } from "react";
import type { Status } from "./mcp/results";
import type { Failure } from "./mcp/transport";
import { Button } from "./parts/controls";
import { onEnter } from "./parts/keys";
import type { View } from "./shell";
import { baseName, count, oneLine, protection } from "./wording";

interface Props {
  status?: Status;
  failure?: Failure;
  open(view: View): void;
  /** The other projects that can be shown. */
  projects: string[];
  setProject(root: string): void;
  /** Absent where the host chooses the theme. */
  theme?: { dark: boolean; flip(): void };
  /** Given where the browser's own buttons are the host's. */
  travel?: { back?(): void; forward?(): void };
  /** The search that is open. */
  searched?: string;
}

export function Header(props: Props) {
  const { status, failure, open, projects, setProject, theme, travel, searched } = props;
  const [query, setQuery] = useState("");
  useLayoutEffect(() => setQuery(searched ?? ""), [searched]);
  const state = protection(status, failure);
  const gaps = status?.unsaved_count ?? 0;
  const roots = [...new Set([...(status ? [status.workspace] : []), ...projects])];
  const canChoose = status && roots.length > 1;
  return (
    <div className="top">
      <div className="identity">
        <History size={18} className="info roomy" aria-hidden />
        <h1 title={status?.workspace} className={canChoose ? "unseen" : undefined}>
          {status ? baseName(status.workspace) : "Time machine"}
        </h1>
        {canChoose && (
          <select
            aria-label="Project"
            value={status.workspace}
            onChange={(event) => setProject(event.target.value)}
          >
            {roots.map((root) => (
              <option key={root} value={root}>
                {baseName(root)} ({oneLine(root)})
              </option>
            ))}
          </select>
        )}
        {status?.branch && (
          <span className="branch roomy">
            <GitBranch size={13} aria-hidden /> {oneLine(status.branch)}
          </span>
        )}
        <Button
          look="quiet"
          title="What is protected"
          disabled={!status}
          onClick={() => open({ is: "status" })}
        >
          <span className={`dot ${state.tone}`} />
          {state.words}
          {!!gaps && !failure && <span className="warn">· {count(gaps, "file")} not saved</span>}
        </Button>
      </div>
      <div className="tools">
        {travel && (
          <span className="travel">
            <Button
              icon={ChevronLeft}
              label="Go back"
              look="quiet"
              disabled={!travel.back}
              onClick={travel.back}
            />
            <span className="roomy">
              <Button
                icon={ChevronRight}
                label="Go forward"
                look="quiet"
                disabled={!travel.forward}
                onClick={travel.forward}
              />
            </span>
          </span>
        )}
        <label className="search">
          <Search size={14} aria-hidden />
          <input
            type="search"
            aria-label="Search the history"
            placeholder="Search"
            spellCheck={false}
            data-key="/"
            disabled={!status}
            value={query}
            onChange={(event) => setQuery(event.target.value)}
            onKeyDown={onEnter(() => query.trim() && open({ is: "search", query }))}
          />
        </label>
        <Button
          icon={Stethoscope}
          label="Find what broke it"
          disabled={!status}
          onClick={() => open({ is: "recover" })}
        >
          <span className="roomy">Find what broke it</span>
        </Button>
        <Button
          icon={GitFork}
          label="Sessions, worktrees and forks"
          look="quiet"
          shortcut="w"
          disabled={!status?.recorded}
          onClick={() => open({ is: "sessions" })}
        />
        <Button
          icon={Keyboard}
          label="Keys"
          look="quiet"
          shortcut="?"
          disabled={!status}
          onClick={() => open({ is: "keys" })}
        />
        {theme && (
          <Button
            icon={theme.dark ? Sun : Moon}
            label={theme.dark ? "Light theme" : "Dark theme"}
            look="quiet"
            onClick={theme.flip}
          />
        )}
      </div>
    </div>
  );
}
