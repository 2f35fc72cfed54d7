// Written by `tm setup` (agent-time-machine), and removed by `tm setup --remove`.
// It passes each of the agent's events to tm's hook.
import { execFile } from "node:child_process";

const HOOK = { command: [], timeout: 0 };

// Resolves to the hook's reply, or to {} whatever goes wrong.
function send(event) {
  return new Promise((resolve) => {
    const [program, ...words] = HOOK.command;
    const child = execFile(program, words, { timeout: HOOK.timeout }, (_, reply) => resolve(reply));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

const ABOUT_TM = "See or take back what agents did to your files (agent-time-machine)";

// What to show for the event of a /tm line. The time tells it from the same line typed again.
async function answerTo(event) {
  const { answer } = await send({ ...event, time: Date.now() });
  return answer ?? "tm's hook did not answer. Run `tm status` in a terminal to see why.";
}

// An exception in a hook would block the tool.
function guarded(hook) {
  return (...values) => hook(...values).catch(() => {});
}
