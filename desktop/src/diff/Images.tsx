import { useState } from "react";
import type { Side } from "../mcp/api";
import { useLoaded } from "../parts/loading";
import { Prose } from "../parts/states";
import { number, oneLine } from "../wording";
import type { FileDiff } from "./patch";

/** Gives one side of a file, in base64. */
export type Reader = (file: FileDiff, side: Side) => Promise<string>;

// As the source of an image, an SVG file can run no script and load nothing.
const TYPES = new Map([
  ...["png", "gif", "webp", "avif", "bmp", "jpeg"].map((name) => [name, name] as const),
  ["jpg", "jpeg"],
  ["ico", "x-icon"],
  ["svg", "svg+xml"],
]);

const typeOf = (path: string) => TYPES.get(path.match(/\.(\w+)$/)?.[1].toLowerCase() ?? "");
export const isImage = (file: FileDiff) =>
  file.kind === "file" && !!file.blobs && !!typeOf(file.path);

/** A picture before and after. */
export function Images({ file, read }: { file: FileDiff; read: Reader }) {
  return (
    <div className="images">
      {file.change !== "added" && <Picture {...{ file, read }} side="before" />}
      {file.change !== "deleted" && <Picture {...{ file, read }} side="after" />}
    </div>
  );
}

function Picture({ file, side, read }: { file: FileDiff; side: Side; read: Reader }) {
  const { value, failure } = useLoaded(() => read(file, side), [file.path, file.blobs]);
  const [size, setSize] = useState("");
  const [broken, setBroken] = useState<string>();
  const bytes = value && Math.floor((value.replace(/=+$/, "").length * 3) / 4);
  return (
    <figure className={side}>
      <figcaption>
        <strong>{side === "before" ? "Before" : "After"}</strong>{" "}
        {!!bytes && `${size}${number(bytes)} bytes`}
      </figcaption>
      <div>
        {failure && <Prose>{failure.message}</Prose>}
        {value !== undefined && broken === value && "This browser cannot draw it."}
        {value !== undefined && broken !== value && (
          <img
            src={`data:image/${typeOf(file.path)};base64,${value}`}
            alt={`${oneLine(file.path)}, ${side}`}
            onLoad={({ currentTarget: it }) =>
              setSize(`${it.naturalWidth} × ${it.naturalHeight}, `)
            }
            onError={() => setBroken(value)}
          />
        )}
      </div>
    </figure>
  );
}
