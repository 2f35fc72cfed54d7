import { Disconnected, refusal, type Transport } from "../mcp/transport";
import { recall, remember } from "../parts/usePreference";

const REVISION = "2026-07-28";
const KEPT = "token";

/** For `tm ui`: MCP over HTTP, to the server that served the page. */
export function httpTransport(): Transport {
  let token = takeToken();
  let id = 0;
  // A new address pasted into this tab changes only the fragment, and so loads nothing.
  addEventListener("popstate", () => {
    const [before, taken] = [token, takeToken()];
    token = taken.then((fresh) => fresh ?? before);
  });
  return {
    approves: true,
    async request(method, params, approved) {
      const _meta = {
        ...params._meta,
        ...(approved && { "tm/approved": true }),
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
      };
      const taken = await token;
      const headers = {
        Authorization: `Bearer ${recall(KEPT) ?? taken ?? "none"}`,
        Accept: "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": REVISION,
        "Mcp-Method": method,
        "Mcp-Name": params.name ?? params.uri!,
      };
      const message = { jsonrpc: "2.0", id: ++id, method, params: { ...params, _meta } };
      const answer = await post(headers, JSON.stringify(message));
      if (answer.error) throw refusal(answer.error.message);
      return answer.result;
    },
  };
}

async function post(headers: Record<string, string>, body: string) {
  let response, text;
  try {
    response = await fetch("/mcp", { method: "POST", headers, body });
    text = await response.text();
  } catch {
    throw new Disconnected("The server does not answer.", "Start it again with `tm ui`.");
  }
  if (response.status === 401) {
    throw new Disconnected(
      "This page has no valid token.",
      "Open the whole address that `tm ui` printed. It changes at every start.",
    );
  }
  const type = response.headers.get("Content-Type") ?? "";
  if (type.includes("json")) return JSON.parse(text);
  if (!type.includes("event-stream")) throw refusal(text || `HTTP status ${response.status}.`);
  const last = text.split(/\r?\n/).findLast((line) => line.startsWith("data:"));
  if (!last) throw new Disconnected("The server stopped before it answered.");
  return JSON.parse(last.slice("data:".length));
}

/** Moves the token out of the address, where it would be bookmarked and shared. */
async function takeToken(): Promise<string | undefined> {
  const given = new URLSearchParams(location.hash.slice(1));
  const [ticket, named] = [given.get("ticket"), given.get("token")];
  if (ticket === null && named === null) return undefined;
  given.delete("ticket");
  given.delete("token");
  history.replaceState(history.state, "", given.size ? `#${given}` : location.pathname);
  const token = ticket ? await redeem(ticket) : named;
  // What cannot be sent in a header would look like a lost connection.
  if (!token || !/^[\w-]+$/.test(token)) return undefined;
  // For all tabs, so that a bookmark opens. It is good only for this port, until its server ends.
  remember(KEPT, token);
  return token;
}

async function redeem(ticket: string) {
  const asked = fetch("/token", { method: "POST", headers: { "Tm-Ticket": ticket } });
  return asked.then((response) => (response.ok ? response.text() : null)).catch(() => null);
}
