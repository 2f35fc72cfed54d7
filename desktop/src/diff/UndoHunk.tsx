import { Undo2 } from "lucide-react";
import type { Scope } from "../mcp/api";
import { Button } from "../parts/controls";
import { plan, useShell } from "../shell";
import { oneLine } from "../wording";
import type { Bars } from "./bars";
import type { FileDiff } from "./patch";

/** A button above each hunk of some work's own diff. */
export function undoBars(id: string, scope: Scope = "call"): Bars {
  return {
    lines: (file) => (file.change === "modified" ? file.hunks.map((hunk) => hunk.old) : []),
    draw: (file, index) => <UndoHunk {...{ id, scope, file, index }} />,
  };
}

function UndoHunk(props: { id: string; scope: Scope; file: FileDiff; index: number }) {
  const { open } = useShell();
  const { id, scope, file, index } = props;
  const hunk = file.hunks[index];
  const last = hunk.new + hunk.lines.filter((line) => line.new).length - 1;
  return (
    <Button
      icon={Undo2}
      look="quiet"
      label={`Undo hunk ${index + 1} of ${oneLine(file.path)}`}
      onClick={() =>
        open(plan({ do: "undo", id, scope, paths: [file.path], lines: [hunk.new, last] }))
      }
    >
      Undo hunk
    </Button>
  );
}
