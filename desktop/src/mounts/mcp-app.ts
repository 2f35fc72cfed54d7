import { Disconnected, Failure, refusal, type Transport } from "../mcp/transport";

const HEIGHT = 620;
// Tool calls get no limit: the host may be asking the person.
const READ_MS = 60_000;

export interface Hosted {
  theme?: "light" | "dark";
  /** The arguments of the tool call that opened the app. */
  input?: { workspace?: string; session_id?: string; file_path?: string };
}

/** For an MCP App: JSON-RPC to the frame around it. It cannot say that a person approved. */
export function appTransport(onChange: (hosted: Hosted) => void): Transport {
  const waiting = new Map<number, (answer: any) => void>();
  let id = 0;
  let hosted: Hosted = {};
  const send = (message: object) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const update = (news: Hosted) => onChange((hosted = { ...hosted, ...news }));

  function ask(method: string, params: object): Promise<any> {
    return new Promise((resolve, reject) => {
      const mine = ++id;
      waiting.set(mine, ({ result, error }) =>
        error ? reject(refusal(error.message.replace(/^MCP error -?\d+: /, ""))) : resolve(result),
      );
      send({ id: mine, method, params });
      if (method === "tools/call") return;
      const silent = new Disconnected("The host does not answer.", "`tm ui` shows the same.");
      setTimeout(() => waiting.delete(mine) && reject(silent), READ_MS);
    });
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    if (data.method === undefined) {
      waiting.get(data.id)?.(data);
      waiting.delete(data.id);
    } else if (data.method === "ui/notifications/tool-input") {
      update({ input: data.params.arguments });
    } else if (data.method === "ui/notifications/host-context-changed") {
      if (data.params.theme) update({ theme: data.params.theme });
    } else if (data.method === "ping" || data.method === "ui/resource-teardown") {
      send({ id: data.id, result: {} });
    } else if (data.id !== undefined) {
      send({ id: data.id, error: { code: -32601, message: "Method not found" } });
    }
  });

  const opened = ask("ui/initialize", {
    protocolVersion: "2026-01-26",
    appInfo: { name: "Time machine", version: "1" },
    appCapabilities: {},
  }).then(({ hostContext, hostCapabilities }) => {
    update({ theme: hostContext?.theme });
    send({ method: "ui/notifications/initialized" });
    const room = hostContext?.containerDimensions;
    const height = room?.height ?? Math.min(HEIGHT, room?.maxHeight ?? HEIGHT);
    send({ method: "ui/notifications/size-changed", params: { height } });
    return hostCapabilities;
  });

  return {
    approves: false,
    async request(method, params) {
      const offered = await opened;
      if (!offered?.serverTools || !offered.serverResources) {
        throw new Failure(
          "This host does not let an app use the server's tools and resources.",
          "Run `tm ui` in the project to see the timeline in a browser.",
        );
      }
      return ask(method, params);
    },
  };
}
