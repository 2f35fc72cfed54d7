// One document serves as the page of `tm ui` and as the MCP App. `tm ui` forbids framing.

import { createRoot } from "react-dom/client";
import { App } from "../App";
import { httpTransport } from "./http";
import { appTransport } from "./mcp-app";

const root = createRoot(document.getElementById("root")!);

if (window.parent === window) {
  root.render(<App transport={httpTransport()} ownsWindow />);
} else {
  const transport = appTransport(({ theme, input }) => {
    const filter = { session: input?.session_id || undefined, path: input?.file_path || undefined };
    root.render(
      <App
        key={JSON.stringify(input)}
        transport={transport}
        theme={theme}
        workspace={input?.workspace}
        filter={filter}
      />,
    );
  });
  root.render(<App transport={transport} />);
}
