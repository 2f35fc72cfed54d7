import { HermesTimeline, PLUGIN, hermesTransport } from "./hermes";

const { __HERMES_PLUGIN_SDK__: sdk, __HERMES_PLUGINS__: plugins } = window as any;

const FRAME = {
  height: "max(420px, 100dvh - 112px)",
  border: "1px solid color-mix(in srgb, currentColor 18%, transparent)",
};

const transport = hermesTransport((body) =>
  sdk.fetchJSON(`/api/plugins/${PLUGIN}/mcp`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }),
);

plugins.register(PLUGIN, () => <HermesTimeline transport={transport} style={FRAME} />);
