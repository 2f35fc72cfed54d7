import { useState } from "react";
import { count, printable } from "../wording";
import type { Token } from "./syntax";
import type { Range } from "./words";

const SHOWN = 2000;

/** One line, with its syntax colours and marked words. */
export function Code({ tokens, marks = [] }: { tokens: Token[]; marks?: Range[] }) {
  const [room, setRoom] = useState(SHOWN);
  const length = tokens.reduce((sum, token) => sum + token.text.length, 0);
  const pieces = [];
  let at = 0;
  for (const { text, colour } of tokens) {
    const [start, end] = [at, Math.min(at + text.length, room)];
    while (at < end) {
      const mark = marks.find(([, to]) => to > at);
      const marked = mark !== undefined && mark[0] <= at;
      const stop = Math.min(end, mark ? mark[marked ? 1 : 0] : end);
      let piece = text.slice(at - start, stop - start);
      // The CR of a CRLF is news only where it came or went.
      if (stop === length) piece = piece.replace(/\r$/, marked ? "␍" : "");
      const Tag = marked ? "mark" : "span";
      pieces.push(
        <Tag key={at} data-colour={colour}>
          {printable(piece)}
        </Tag>,
      );
      at = stop;
    }
  }
  return (
    <span className="code">
      {pieces}
      {length > room && (
        <button type="button" className="link" onClick={() => setRoom(room * 10)}>
          … {count(length - room, "more character")}
        </button>
      )}
    </span>
  );
}
