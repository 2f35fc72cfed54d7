// What stands where there is nothing to show, or something to know first.

import { CircleAlert, CircleCheck, Info, LoaderCircle, TriangleAlert, Unplug } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Disconnected, asFailure, type Failure } from "../mcp/transport";
import { printable } from "../wording";
import { Button } from "./controls";

const ICONS = { bad: CircleAlert, warn: TriangleAlert, good: CircleCheck, info: Info };

/** The server's sentences, which quote commands in backticks. */
export function Prose({ children }: { children: string }) {
  const pieces = printable(children).split(/`([^`]+)`/);
  return <>{pieces.map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}</>;
}

export function Loading({ children = "Loading" }: { children?: string }) {
  return (
    <div className="state" role="status">
      <p className="waiting">
        <LoaderCircle size={16} aria-hidden /> {children}…
      </p>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="state">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Failed(props: { failure: Failure; retry?(): void; children?: ReactNode }) {
  const Icon = props.failure instanceof Disconnected ? Unplug : CircleAlert;
  return (
    <div className="state" role="alert">
      <Icon className="bad" size={22} aria-hidden />
      <strong>
        <Prose>{props.failure.message}</Prose>
      </strong>
      <p>
        <Prose>{props.failure.hint}</Prose>
      </p>
      <div className="actions">
        {props.retry && <Button onClick={props.retry}>Try again</Button>}
        {props.children}
      </div>
    </div>
  );
}

export function Notice(props: {
  tone: keyof typeof ICONS;
  action?: ReactNode;
  children: ReactNode;
}) {
  const Icon = ICONS[props.tone];
  return (
    <div className={`notice ${props.tone}`} role={props.tone === "bad" ? "alert" : undefined}>
      <Icon size={14} aria-hidden />
      <div>{props.children}</div>
      {props.action}
    </div>
  );
}

export function Trouble({ failure, retry }: { failure?: Failure; retry?(): void }) {
  if (!failure) return null;
  return (
    <Notice tone="bad" action={retry && <Button onClick={retry}>Try again</Button>}>
      <Prose>{`${failure.message} ${failure.hint}`}</Prose>
    </Notice>
  );
}

export function Warnings({ of }: { of: string[] }) {
  return [...new Set(of)].map((warning) => (
    <Notice key={warning} tone="warn">
      <Prose>{warning}</Prose>
    </Notice>
  ));
}

/** Keeps a fault in one view from blanking the whole interface, or its host. */
export class Fence extends Component<{ children: ReactNode }, { failure?: Failure }> {
  state: { failure?: Failure } = {};

  static getDerivedStateFromError = (error: unknown) => ({ failure: asFailure(error) });

  render() {
    const { failure } = this.state;
    const retry = () => this.setState({ failure: undefined });
    return failure ? <Failed failure={failure} retry={retry} /> : this.props.children;
  }
}
