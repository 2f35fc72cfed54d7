import { Check, FileDiff as Modified, FileMinus, FilePlus, FileSymlink } from "lucide-react";
import { useMemo } from "react";
import { Lines } from "../parts/controls";
import { VirtualList } from "../parts/VirtualList";
import { oneLine } from "../wording";
import type { FileDiff } from "./patch";

interface Props {
  files: FileDiff[];
  /** The one at the top of the diff. */
  current?: FileDiff;
  isViewed(file: FileDiff): boolean;
  show(file: FileDiff): void;
  more?(): void;
}

/** A diff's table of contents. */
export function FileList({ files, current, isViewed, show, more }: Props) {
  const rows = useMemo(() => files.map((file) => ({ key: file.path, file })), [files]);
  return (
    <VirtualList
      role="navigation"
      aria-label="Files"
      className="file-list"
      rows={rows}
      height={() => 28}
      onNearEnd={more}
    >
      {({ file }) => {
        const [Icon, tone, words] = iconOf(file, isViewed(file));
        const cut = file.path.lastIndexOf("/") + 1;
        return (
          <button
            type="button"
            title={oneLine(file.path)}
            aria-current={file === current}
            onClick={() => show(file)}
          >
            <Icon size={14} className={tone} role="img" aria-label={words} />
            <span className="stretch">
              {oneLine(file.path.slice(cut))}{" "}
              <span className="faint">{oneLine(file.path.slice(0, cut))}</span>
            </span>
            <Lines added={file.lines_added} removed={file.lines_removed} />
          </button>
        );
      }}
    </VirtualList>
  );
}

function iconOf(file: FileDiff, isViewed: boolean) {
  if (isViewed) return [Check, "good", "viewed"] as const;
  if (file.renamed_from) return [FileSymlink, "info", "renamed"] as const;
  if (file.change === "added") return [FilePlus, "good", "added"] as const;
  if (file.change === "deleted") return [FileMinus, "bad", "deleted"] as const;
  return [Modified, "faint", "changed"] as const;
}
