import { Check, Copy } from "lucide-react";
import { useRef, useState } from "react";
import { printable } from "../wording";
import { Button } from "./controls";

/** A line for a terminal, with what it is for and a button that copies it. */
export function CommandLine({ line, children }: { line: string; children: string }) {
  const shown = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);
  async function copy() {
    getSelection()?.selectAllChildren(shown.current!);
    try {
      await navigator.clipboard.writeText(line);
      setCopied(true);
    } catch {
      // A host's frame may deny the clipboard. If this fails too, the line is at least selected.
      setCopied(document.execCommand("copy"));
    }
  }
  return (
    <div className="command-line">
      <span className="faint">{children}</span>
      <code ref={shown} className="copy">
        {printable(line)}
      </code>
      <Button
        icon={copied ? Check : Copy}
        label={copied ? "Copied" : `Copy: ${children}`}
        look="quiet"
        onClick={copy}
        onBlur={() => setCopied(false)}
      />
    </div>
  );
}
