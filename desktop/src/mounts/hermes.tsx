// What the Desktop pane and the dashboard tab share.

import { useEffect, useRef, useState, type CSSProperties } from "react";
import { App } from "../App";
import { Disconnected, refusal, type Transport } from "../mcp/transport";

declare const STYLES: string;

export const PLUGIN = "agent-time-machine";
const THEME_MS = 500;

/** `post` sends a body to the plugin's `POST /mcp`. */
export function hermesTransport(post: (body: object) => Promise<any>): Transport {
  return {
    approves: true,
    async request(method, params, approved) {
      try {
        return await post({ method, params, approved });
      } catch (error) {
        throw explained(error instanceof Error ? error.message : String(error));
      }
    },
  };
}

/** Both hosts report a failed request as its status, a colon and its body. */
function explained(message: string) {
  const [, status, body] = message.match(/\b(\d{3}): (\{.*\})$/s) ?? [];
  let detail;
  try {
    detail = JSON.parse(body).detail;
  } catch {
    detail = message;
  }
  if (status === "400") return refusal(String(detail));
  return new Disconnected(
    `The plugin does not answer: ${typeof detail === "string" ? detail : message}`,
    "Run `tm setup hermes`, then restart Hermes.",
  );
}

export function HermesTimeline(props: {
  transport: Transport;
  workspace?: string;
  style: CSSProperties;
}) {
  const frame = useRef<HTMLDivElement>(null);
  const [theme, setTheme] = useState<"light" | "dark">();
  // Hermes has many themes and announces none, but light text means a dark one.
  useEffect(() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })!;
    const look = () => {
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = getComputedStyle(frame.current!).color;
      canvas.fillRect(0, 0, 1, 1);
      const [red, green, blue] = canvas.getImageData(0, 0, 1, 1).data;
      setTheme(0.3 * red + 0.6 * green + 0.1 * blue > 128 ? "dark" : "light");
    };
    look();
    const timer = setInterval(look, THEME_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <div ref={frame} className="tm-guest" style={props.style}>
      <style>{STYLES}</style>
      <App transport={props.transport} workspace={props.workspace} theme={theme} />
    </div>
  );
}
