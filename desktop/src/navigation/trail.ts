// Where a person has been. In a window of its own the browser walks it, and elsewhere we do.

import type { Filter } from "../mcp/api";
import type { View } from "../shell";
import { hasAddress, parsed, spelt } from "./address";

export interface Layer {
  view: View;
  key: number;
  /** The timeline chose it, so a bookmark or a reload gets the newest change in its place. */
  implied?: boolean;
}

export interface Stop {
  project?: string;
  /** As it was typed. */
  filter: Filter;
  layers: Layer[];
  /** The row that is chosen belongs to another filter, or to another stop. */
  rechoose?: boolean;
}

let layerCount = 0;
export const layer = (view: View): Layer => ({ view, key: ++layerCount });

function addressOf({ project, filter, layers }: Stop): string {
  const views = layers.filter((each) => !each.implied).map((each) => each.view);
  return spelt({ project, filter, views });
}

function stopAt(fragment: string): Stop {
  const { views, ...rest } = parsed(fragment);
  return { ...rest, layers: views.map(layer), rechoose: !views.length };
}

/** Equal for two stops that look the same. */
function looksOf(stop: Stop): string {
  const unaddressed = stop.layers.filter((each) => !hasAddress(each.view));
  return [addressOf(stop), ...unaddressed.map((each) => each.key)].join(" ");
}

export class Trail {
  /** After a reload it has holes, which the browser's addresses fill. */
  private stops: Stop[] = [];
  private at = 0;
  private changed?: (byTravel: boolean) => void;

  constructor(
    filter: Filter,
    private readonly ownsAddress: boolean,
  ) {
    if (ownsAddress) this.at = history.state?.at ?? 0;
    this.stops[this.at] = ownsAddress ? stopAt(location.hash.slice(1)) : { filter, layers: [] };
    this.tellBrowser("replaceState");
  }

  get here(): Stop {
    return this.stops[this.at];
  }

  watch(changed: (byTravel: boolean) => void) {
    this.changed = changed;
    return () => void (this.changed = undefined);
  }

  /** Moves to a new stop. With `inPlace`, as on an arrow key, it leaves none behind. */
  go(change: Partial<Stop>, inPlace = false) {
    const [old, next] = [this.here, { ...this.here, ...change }];
    const top = old.layers.at(-1);
    const leavesPlan = top && !hasAddress(top.view) && !next.layers.includes(top);
    const stays = inPlace || leavesPlan || looksOf(old) === looksOf(next);
    if (!stays) this.stops.length = ++this.at;
    this.stops[this.at] = next;
    this.tellBrowser(stays ? "replaceState" : "pushState");
    this.changed?.(false);
  }

  /** Goes back or forward, if there is another place in that direction. */
  traveller(step: 1 | -1): (() => void) | undefined {
    let at = this.at + step;
    while (this.stops[at] && this.isHere(this.stops[at])) at += step;
    return this.stops[at] && (() => this.arrive(at, this.stops[at]));
  }

  /** For the browser's `popstate`. An address that was typed has no state. */
  follow = ({ state }: PopStateEvent) => {
    if (!state) this.stops.length = this.at + 1;
    const at: number = state?.at ?? this.at + 1;
    const stop = this.stops[at] ?? stopAt(location.hash.slice(1));
    const step = Math.sign(at - this.at);
    // A plan that was closed leaves a second stop for the view beneath it.
    const passesOn = this.isHere(stop) && (step < 0 ? at > 0 : at + 1 < this.stops.length);
    this.arrive(at, stop);
    if (passesOn && step) history.go(step);
  };

  private isHere(stop: Stop) {
    return looksOf(this.lasting(stop)) === looksOf(this.here);
  }

  /** A plan that has been closed does not come back. */
  private lasting(stop: Stop): Stop {
    const stays = (each: Layer) => hasAddress(each.view) || this.here.layers.includes(each);
    return { ...stop, layers: stop.layers.filter(stays) };
  }

  private arrive(at: number, stop: Stop) {
    this.stops[at] = this.lasting(stop);
    this.at = at;
    this.tellBrowser("replaceState");
    this.changed?.(true);
  }

  private tellBrowser(how: "pushState" | "replaceState") {
    if (!this.ownsAddress) return;
    const address = addressOf(this.here);
    // Any write may cancel a Back that is under way.
    const isTold = history.state?.at === this.at && location.hash.slice(1) === address;
    if (isTold && how === "replaceState") return;
    try {
      history[how]({ at: this.at }, "", address ? `#${address}` : location.pathname);
    } catch {
      // Safari refuses once a held key has made 100 of these in 30 seconds.
    }
  }
}
