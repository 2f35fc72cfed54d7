import type { ReactNode } from "react";
import type { Entry } from "../mcp/results";
import { moment, oneLine, printable } from "../wording";

/** Who did it, when, and for which prompt. */
export function Facts(props: {
  of: Pick<Entry, "agent" | "session" | "time" | "prompt">;
  who?: string;
  quiet?: boolean;
  children?: ReactNode;
}) {
  const { agent, session, time, prompt } = props.of;
  return (
    <>
      <div className="facts">
        <span className="agent">{oneLine(props.who ?? agent ?? "")}</span>
        {session && <span className="roomy">session {oneLine(session)}</span>}
        <time>{moment(time)}</time>
        {props.children}
      </div>
      {prompt && !props.quiet && (
        <blockquote tabIndex={0}>{printable(prompt.replaceAll("\r\n", "\n"))}</blockquote>
      )}
    </>
  );
}
