// A host of MCP Apps, made of the official bridge. The test gives it `window.mcp`, the server.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

// What the specification has hosts enforce for an app that asks for no domain.
const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; connect-src 'none'";

window.openApp = async (html, input, capabilities) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.title = "App";
  frame.style = "width: 820px; border: 1px solid gray";
  document.body.append(frame);
  const host = { name: "test host", version: "1" };
  const bridge = new AppBridge(null, host, capabilities, { hostContext: { theme: "light" } });
  bridge.oncalltool = (params) => window.mcp("tools/call", params);
  bridge.onreadresource = (params) => window.mcp("resources/read", params);
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.oninitialized = () => bridge.sendToolInput({ arguments: input });
  window.setTheme = (theme) => bridge.setHostContext({ theme });
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  frame.srcdoc = html.replace("<head>", `<head>${policy}`);
};
