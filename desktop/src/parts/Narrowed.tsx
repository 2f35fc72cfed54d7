import type { ReactNode } from "react";
import type { Filter } from "../mcp/api";
import { useShell } from "../shell";
import { oneLine } from "../wording";
import { Button } from "./controls";
import { Notice } from "./states";

/** Names the filters that keep something out of a view. The children end the sentence. */
export function Narrowed(props: { by: Filter; showAll(): void; children?: ReactNode }) {
  const { path, session } = props.by;
  const { sessions } = useShell().overview;
  if (!path && !session) return null;
  const agent = sessions.find((each) => each.session === session)?.agent;
  return (
    <Notice tone="info" action={<Button onClick={props.showAll}>Show all</Button>}>
      Only {path && <code>{oneLine(path)}</code>}
      {path && session && " in "}
      {session && oneLine(`${agent ? `${agent}'s` : "the"} session ${session}`)}
      {props.children}.
    </Notice>
  );
}
