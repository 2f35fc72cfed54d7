import { host, useValue } from "@hermes/plugin-sdk";
import { useMemo } from "react";
import { Api } from "../mcp/api";
import type { Transport } from "../mcp/transport";
import { useOverview } from "../useOverview";
import { count, protection } from "../wording";
import { HermesTimeline, PLUGIN, hermesTransport } from "./hermes";

const CHIP_MS = 10_000;
// A large restore takes longer than the SDK waits by default.
const TIMEOUT_MS = 600_000;

function Pane({ transport }: { transport: Transport }) {
  const folder = useValue(host.state.cwd) || undefined;
  return (
    <HermesTimeline
      key={folder}
      transport={transport}
      workspace={folder}
      style={{ height: "100%" }}
    />
  );
}

function Chip({ transport }: { transport: Transport }) {
  const folder = useValue(host.state.cwd) || undefined;
  const api = useMemo(() => new Api(transport, folder), [transport, folder]);
  const { overview, failure } = useOverview(api, CHIP_MS);
  const status = overview?.status;
  const waiting = status?.staged_plans.length ?? 0;
  const state = protection(status, failure);
  let label = state.words.toLowerCase();
  let message = failure ? `${failure.message} ${failure.hint}` : status?.warnings.join(" ");
  if (status && !failure && waiting) {
    label = `${count(waiting, "plan")} waiting`;
    message = "Review it in the Time machine pane.";
  } else if (status && state.tone === "good") {
    label = count(status.snapshot_count, "snapshot");
    message = `Recording ${status.workspace}.`;
  }
  const calm = state.tone === "good" && !waiting;
  return (
    <button
      type="button"
      title={message}
      onClick={() => message && host.notify({ kind: "info", message })}
      style={{
        padding: "0 6px",
        border: 0,
        background: "none",
        font: "inherit",
        fontSize: 11,
        color: calm ? "var(--ui-text-tertiary)" : "var(--ui-accent)",
      }}
    >
      tm: {label}
    </button>
  );
}

export default {
  id: PLUGIN,
  name: "Time machine",
  register(ctx: any) {
    const transport = hermesTransport((body) =>
      ctx.rest("/mcp", { method: "POST", body, timeoutMs: TIMEOUT_MS }),
    );
    ctx.register({
      id: "timeline",
      area: "panes",
      title: "Time machine",
      data: { placement: "right", width: "300px" },
      render: () => <Pane transport={transport} />,
    });
    ctx.register({
      id: "chip",
      area: "statusBar.right",
      order: 120,
      render: () => <Chip transport={transport} />,
    });
  },
};
