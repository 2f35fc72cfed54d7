// Stands in for Hermes Desktop, whose SDK is not published: real React, a pane, a status bar, and
// the documented part of the SDK that the plugin uses. The test gives it `window.rest`.

import * as React from "react";
import { createRoot } from "react-dom/client";
import * as runtime from "react/jsx-runtime";

const THEMES = {
  light: ["#f7f7f8", "#1b1b1f", "#4d4d57", "#64646e", "#d9d9de", "#0053c8"],
  dark: ["#18181b", "#ececee", "#b4b4bd", "#9a9aa4", "#36363c", "#7fb2ff"],
};

function atom(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set: (next) => ((value = next), listeners.forEach((listener) => listener())),
    subscribe: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
  };
}

window.toasts = [];
window.cwd = atom("");
window.supplied = {
  react: React,
  "react/jsx-runtime": runtime,
  "@hermes/plugin-sdk": {
    host: { state: { cwd }, notify: (toast) => toasts.push(toast.message) },
    useValue: (value) => React.useSyncExternalStore(value.subscribe, value.get),
  },
};

window.setTheme = (name) => {
  const [background, text, secondary, tertiary, stroke, accent] = THEMES[name];
  document.body.style = `margin: 0; font-family: sans-serif; background: ${background};
    color: ${text}; --ui-text-secondary: ${secondary}; --ui-text-tertiary: ${tertiary};
    --ui-stroke-secondary: ${stroke}; --ui-accent: ${accent}`;
};

const address = (code) => URL.createObjectURL(new Blob([code], { type: "text/javascript" }));

window.loadPlugin = async (source) => {
  const linked = source.replace(/from\s*"([^"]+)"/g, (_, name) => {
    const exported = Object.keys(supplied[name]).filter((key) => key !== "default");
    return `from "${address(`export const { ${exported} } = supplied["${name}"]`)}"`;
  });
  const plugin = (await import(address(linked))).default;
  const areas = {};
  plugin.register({
    register: (contribution) => (areas[contribution.area] = contribution),
    async rest(path, { body }) {
      const [status, reply] = await rest(`/api/plugins/${plugin.id}${path}`, body);
      if (status !== 200) throw new Error(`${status}: ${JSON.stringify(reply)}`);
      return reply;
    },
  });
  const { panes, "statusBar.right": chip } = areas;
  const h = React.createElement;
  createRoot(document.body.appendChild(document.createElement("div"))).render([
    h("aside", { key: 1, style: { width: panes.data.width, height: 690 } }, h(panes.render)),
    h("footer", { key: 2, style: { textAlign: "right" } }, h(chip.render)),
  ]);
};
