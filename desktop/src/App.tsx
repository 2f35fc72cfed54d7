import { useEffect, useLayoutEffect, useMemo, useRef } from "react";
import { Header } from "./Header";
import { Api, type Filter } from "./mcp/api";
import type { Transport } from "./mcp/transport";
import { hasAddress } from "./navigation/address";
import { layer, type Layer, type Stop } from "./navigation/trail";
import { useNarrowing } from "./navigation/useNarrowing";
import { useTrail } from "./navigation/useTrail";
import { Button } from "./parts/controls";
import { pressShortcut } from "./parts/keys";
import { useLoaded } from "./parts/loading";
import { Failed, Fence, Loading, Notice, Prose, Warnings } from "./parts/states";
import { useAtLeast } from "./parts/useAtLeast";
import { useOnScreen } from "./parts/useOnScreen";
import { usePreference } from "./parts/usePreference";
import { Waiting } from "./plans/Waiting";
import { ShellContext, type Shell, type View } from "./shell";
import { Timeline } from "./timeline/Timeline";
import { useOverview } from "./useOverview";
import { AnyView } from "./views";
import { baseName } from "./wording";

const POLL_MS = 1500;
const TWO_PANELS = 760;

interface Props {
  transport: Transport;
  /** The project's folder. Without it: the server's own, or one that the person picks. */
  workspace?: string;
  filter?: Filter;
  /** The host's. Without it: the person's choice, or the system's. */
  theme?: "light" | "dark";
  /** Whether the title, the address and every key press are ours. */
  ownsWindow?: boolean;
}

const TOP_VIEW = ".view:not([inert])";
const ARROWS: Record<string, string> = { ArrowDown: "j", ArrowUp: "k" };

const isOfRow = ({ view }: Layer) => ["change", "run", "turn"].includes(view.is);

export function App({ transport, workspace, ownsWindow, ...given }: Props) {
  const root = useRef<HTMLDivElement>(null);
  const narrow = !useAtLeast(root, TWO_PANELS);
  // The focus follows what a person opens or closes, but stays in the timeline as they browse.
  const follow = useRef<boolean | string>(false);
  const trail = useTrail(given.filter ?? {}, !!ownsWindow, () => (follow.current = true));
  const { project: picked, layers, rechoose } = trail.here;
  const api = useMemo(
    () => new Api(transport, picked ?? workspace),
    [transport, picked, workspace],
  );
  const { overview, failure, refresh } = useOverview(api, POLL_MS, useOnScreen(root));
  const status = overview?.status;
  const filter = useNarrowing(api, trail.here.filter, overview);
  const [layout, setLayout] = usePreference("layout");
  const [chosenTheme, setTheme] = usePreference("theme");

  const canPick = api.approves && !workspace && !!status;
  const projects = useLoaded(async () => (canPick ? api.workspaces() : []), canPick).value ?? [];
  const visit = (project?: string, view?: View) =>
    trail.go({ project, filter: {}, layers: view ? [layer(view)] : [], rechoose: false });

  useEffect(() => {
    if (ownsWindow && status) document.title = `${baseName(status.workspace)} · Time machine`;
  }, [status?.workspace]);

  // Beside a timeline, the lowest view is that of its chosen row, and is never closed.
  const floor = narrow || !overview?.spans.length ? 0 : 1;
  const covered = narrow && layers.length > 0;
  const move = (change: (old: Layer[]) => Layer[], more?: Partial<Stop>) => {
    follow.current ||= true;
    trail.go({ ...more, layers: change(trail.here.layers) });
  };
  useLayoutEffect(() => {
    const toView = layers.length > floor || layers[0]?.view.is === "compare";
    if (follow.current === true) focus(toView ? TOP_VIEW : "[role=listbox]");
    else if (follow.current) focus(follow.current);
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

  function show(view: View, inPlace: boolean) {
    follow.current = narrow;
    trail.go({ layers: [layer(view)], rechoose: false }, inPlace);
  }
  function showBeneath(view: View) {
    const old = trail.here.layers;
    const kept = old[0] && isOfRow(old[0]) ? old.slice(1) : old;
    trail.go({ layers: [{ ...layer(view), implied: true }, ...kept], rechoose: false }, true);
  }
  // A comparison stays under a new filter, and names it.
  const [lowest] = layers;
  const wanting = lowest?.view.is !== "compare" && (!lowest || !!rechoose || !isOfRow(lowest));
  const hasPlan = layers.some((each) => !hasAddress(each.view));

  function press(event: KeyboardEvent) {
    const typing = (event.target as Element).matches(
      "input:not([type=checkbox]), textarea, select",
    );
    const command = event.ctrlKey || event.metaKey;
    let key = command && event.key === "Enter" ? "Control+Enter" : event.key;
    if (event.defaultPrevented || event.altKey || (command && key === event.key)) return;
    if (key === "Escape" && typing && covered) return focus(TOP_VIEW);
    if (key === "Escape" && (typing || !back)) key = "t";
    else if (typing && !(command && event.target instanceof HTMLTextAreaElement)) return;
    // A key that is held down must not run on from a plan to applying it.
    if (event.repeat && command) return;
    // Straight after a load, nothing has the focus.
    if (event.target === document.body || event.target === root.current) key = ARROWS[key] ?? key;
    if (key === "Escape") back!();
    else if (covered && !hasPlan && ["t", "f"].includes(key)) {
      follow.current = `[data-key=${key}]`;
      move(() => []);
    } else if (!pressShortcut(root.current!, key)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  useLayoutEffect(() => {
    const target = ownsWindow ? document.body : root.current!;
    target.addEventListener("keydown", press);
    return () => target.removeEventListener("keydown", press);
  });

  const shell: Shell | undefined = overview && {
    ...{ api, overview, narrow, filter, refresh, back, visit },
    setFilter: (filter, inPlace) => trail.go({ filter, rechoose: true }, inPlace),
    sideBySide: layout === "side-by-side",
    setSideBySide: (wanted) => setLayout(wanted ? "side-by-side" : "unified"),
    open: (view) => (view.is === "plan" ? open(view) : push(view)),
    replace: (view) => move((old) => [...old.slice(0, -1), layer(view)]),
    showHistory: (path) => move(() => [], { filter: { path }, rechoose: true }),
  };
  /** An answer that comes after the person has left its view must not move them. */
  const shellOf = (own: Layer): Shell => {
    const isOnTop = () => trail.here.layers.at(-1) === own;
    return {
      ...shell!,
      back: back && (() => isOnTop() && back()),
      replace: (view) => isOnTop() && shell!.replace(view),
    };
  };
  const theme = given.theme ?? (ownsWindow ? chosenTheme : null);
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const flip = () => setTheme(dark ? "light" : "dark");
  const search = layers.map((each) => each.view).findLast((view) => view.is === "search");

  return (
    <div ref={root} className={`tm ${narrow ? "narrow" : ""}`} data-theme={theme} tabIndex={-1}>
      <Fence>
        <Header
          {...{ status, failure, open, projects }}
          setProject={visit}
          searched={search?.query}
          travel={
            ownsWindow ? undefined : { back: trail.traveller(-1), forward: trail.traveller(1) }
          }
          theme={ownsWindow ? { dark, flip } : undefined}
        />
        {!shell &&
          (failure ? (
            <Failed failure={failure} retry={refresh}>
              {picked && <Button onClick={() => visit()}>Leave this project</Button>}
            </Failed>
          ) : (
            <Loading>Connecting</Loading>
          ))}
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
                  {...{ show, showBeneath, wanting }}
                  shown={lowest?.view}
                  rechoose={!!rechoose}
                  hasKeys={layers.length <= 1 && !hasPlan}
                />
              </div>
              {/* Views underneath stay as they are, so that going back loses no place. */}
              {layers.map((each, depth) => (
                <section
                  key={each.key}
                  className="view"
                  aria-label="Details"
                  tabIndex={-1}
                  inert={depth < layers.length - 1}
                >
                  <Fence>
                    <ShellContext.Provider value={shellOf(each)}>
                      <AnyView view={each.view} />
                    </ShellContext.Provider>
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
