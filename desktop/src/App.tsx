import { useEffect, useMemo, useRef, useState } from "react";
import { Header, baseName } from "./Header";
import { Api, type Filter } from "./mcp/api";
import type { Transport } from "./mcp/transport";
import { pressShortcut } from "./parts/keys";
import { useLoaded } from "./parts/loading";
import { Failed, Fence, Loading, Notice, Prose, Warnings } from "./parts/states";
import { useAtLeast } from "./parts/useAtLeast";
import { useOnScreen } from "./parts/useOnScreen";
import { usePreference } from "./parts/usePreference";
import { ShellContext, type Shell, type View } from "./shell";
import { Timeline } from "./timeline/Timeline";
import { useOverview } from "./useOverview";
import { AnyView } from "./views";
import { Waiting } from "./Waiting";

const POLL_MS = 1500;
const TWO_PANELS = 760;

interface Props {
  transport: Transport;
  /** The project's folder. Without it: the server's own, or one that the person picks. */
  workspace?: string;
  filter?: Filter;
  /** The host's. Without it: the person's choice, or the system's. */
  theme?: "light" | "dark";
  /** Whether the title and every key press are ours. */
  ownsWindow?: boolean;
}

let viewCount = 0;
const layer = (view: View) => ({ view, key: ++viewCount });

export function App({ transport, workspace, ownsWindow, ...given }: Props) {
  const root = useRef<HTMLDivElement>(null);
  const narrow = !useAtLeast(root, TWO_PANELS);
  const [picked, setPicked] = useState<string>();
  const api = useMemo(
    () => new Api(transport, picked ?? workspace),
    [transport, picked, workspace],
  );
  const { overview, failure, refresh } = useOverview(api, POLL_MS, useOnScreen(root));
  const status = overview?.status;
  const [filter, setFilter] = useState(given.filter ?? {});
  const [layers, setLayers] = useState<ReturnType<typeof layer>[]>([]);
  const [layout, setLayout] = usePreference("layout");
  const [chosenTheme, setTheme] = usePreference("theme");

  const canPick = api.approves && !workspace && !!status;
  const projects = useLoaded(async () => (canPick ? api.workspaces() : []), canPick).value ?? [];
  function setProject(folder: string) {
    setPicked(folder);
    setFilter({});
    setLayers([]);
  }

  useEffect(() => {
    if (ownsWindow && status) document.title = `${baseName(status.workspace)} · Time machine`;
  }, [status?.workspace]);

  // The focus follows what a person opens or closes, but stays in the timeline as they browse.
  const follow = useRef(false);
  // Beside a timeline, the lowest view is that of its chosen row, and is never closed.
  const floor = narrow || !overview?.spans.length ? 0 : 1;
  const move = (change: (old: typeof layers) => typeof layers) => {
    follow.current = true;
    setLayers(change);
  };
  useEffect(() => {
    const toView = layers.length > floor || layers[0]?.view.is === "compare";
    if (follow.current) focus(toView ? ".view:not([inert])" : "[role=listbox]");
    follow.current = false;
  }, [layers]);
  const focus = (selector: string) =>
    (root.current!.querySelector<HTMLElement>(selector) ?? root.current!).focus({
      preventScroll: true,
    });

  // A plan is never left underneath, where it would go stale unseen.
  const open = (view: View) =>
    move((old) => [
      ...old.filter((each) => ![view.is, "plan"].includes(each.view.is)),
      layer(view),
    ]);
  const push = (view: View) => move((old) => [...old, layer(view)]);
  const back = layers.length > floor ? () => move((old) => old.slice(0, -1)) : undefined;

  function press(event: KeyboardEvent) {
    const typing = (event.target as Element).matches(
      "input:not([type=checkbox]), textarea, select",
    );
    const command = event.ctrlKey || event.metaKey;
    let key = command && event.key === "Enter" ? "Control+Enter" : event.key;
    if (event.defaultPrevented || event.altKey || (command && key === event.key)) return;
    if (key === "Escape" && (typing || !back)) key = "t";
    else if (typing && !(command && event.target instanceof HTMLTextAreaElement)) return;
    // A key that is held down must not run on from a plan to applying it.
    if (event.repeat && command) return;
    if (key === "Escape") back!();
    else if (!pressShortcut(root.current!, key)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  useEffect(() => {
    const target = ownsWindow ? document.body : root.current!;
    target.addEventListener("keydown", press);
    return () => target.removeEventListener("keydown", press);
  });

  const shell: Shell | undefined = overview && {
    ...{ api, overview, narrow, filter, setFilter, refresh, back },
    sideBySide: layout === "side-by-side",
    setSideBySide: (wanted) => setLayout(wanted ? "side-by-side" : "unified"),
    open: (view) => (view.is === "plan" ? open(view) : push(view)),
    replace: (view) => move((old) => [...old.slice(0, -1), layer(view)]),
    showHistory(path) {
      setFilter({ path });
      move(() => []);
    },
  };
  const theme = given.theme ?? (ownsWindow ? chosenTheme : null);
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const flip = () => setTheme(dark ? "light" : "dark");
  const covered = narrow && layers.length > 0;

  return (
    <div ref={root} className={`tm ${narrow ? "narrow" : ""}`} data-theme={theme} tabIndex={-1}>
      <Fence>
        <Header
          {...{ status, failure, open, projects, setProject }}
          theme={ownsWindow ? { dark, flip } : undefined}
        />
        {!shell &&
          (failure ? <Failed failure={failure} retry={refresh} /> : <Loading>Connecting</Loading>)}
        {shell && overview && (
          <ShellContext.Provider value={shell}>
            {failure && (
              <Notice tone="bad">
                <Prose>{`${failure.message} What is shown may be out of date. ${failure.hint}`}</Prose>
              </Notice>
            )}
            {!failure && !!overview.spans.length && !narrow && <Warnings of={status!.warnings} />}
            {!failure && !covered && layers.at(-1)?.view.is !== "plan" && <Waiting />}
            <div className="panels" key={api.workspace}>
              <div className="history" inert={covered}>
                <Timeline
                  idle={!layers.length}
                  show={(view) => (narrow ? move : setLayers)(() => [layer(view)])}
                  showBeneath={(view) => setLayers((old) => [layer(view), ...old.slice(1)])}
                />
              </div>
              {/* Views underneath stay as they are, so that going back loses no place. */}
              {layers.map(({ view, key }, depth) => (
                <section
                  key={key}
                  className="view"
                  aria-label="Details"
                  tabIndex={-1}
                  inert={depth < layers.length - 1}
                >
                  <Fence>
                    <AnyView view={view} />
                  </Fence>
                </section>
              ))}
            </div>
          </ShellContext.Provider>
        )}
      </Fence>
    </div>
  );
}
