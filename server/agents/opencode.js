// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. `send` and `guarded` are put before this.
const TURN_ENDS = /^session\.(idle|execution\.(succeeded|failed|interrupted))$/;

// A plugin cannot open the permission prompt. To throw is how it refuses a call.
async function refuseIfTold(event) {
  const { refusal } = (await send(event)) ?? {};
  if (refusal) throw new Error(refusal);
}

// A subagent runs as a child session. The function that this returns takes a session's id, and
// gives the subagent's name with the session that the person types in, or else undefined.
function subagentFinder(getSession) {
  const known = new Map();
  async function lookUp(id) {
    const { parentID, agent } = await getSession(id);
    if (parentID) return { name: agent, parent: (await find(parentID))?.parent ?? parentID };
  }
  function find(id) {
    if (id && !known.has(id)) known.set(id, lookUp(id).catch(() => void known.delete(id)));
    return known.get(id);
  }
  return find;
}

async function server({ directory, client }) {
  const subagentOf = subagentFinder(async (id) => (await client.session.get({ path: { id } })).data);
  async function eventOf(hook, input, output) {
    const { sessionID } = input.properties?.part ?? input.properties ?? input;
    return { directory, hook, input, output, subagent: await subagentOf(sessionID) };
  }
  async function tell(hook, input, output) {
    const { to_model, to_person } = await send(await eventOf(hook, input, output));
    if (to_person) {
      client.tui.showToast({ body: { message: to_person, variant: "warning" } }).catch(() => {});
    }
    return to_model;
  }
  return {
    "chat.message": guarded(async (input, output) => {
      const text = await tell("chat.message", input, output);
      const last = output.parts.at(-1);
      if (text) {
        const { sessionID, messageID } = last;
        const id = `${last.id}tm`;
        output.parts.push({ id, sessionID, messageID, type: "text", text, synthetic: true });
      }
    }),
    "tool.execute.before": async (input, output) =>
      refuseIfTold(await eventOf("tool.execute.before", input, output)),
    "tool.execute.after": guarded(async (input, output) => {
      const text = await tell("tool.execute.after", input, output);
      if (text && output.content) output.content.push({ type: "text", text });
      else if (text) output.output += `\n\n${text}`;
    }),
    event: guarded(async ({ event }) => {
      const failed = event.properties?.part?.state?.status === "error";
      if (failed || TURN_ENDS.test(event.type)) await tell("event", event);
    }),
  };
}

async function setup(context) {
  const { directory } = context.location;
  const subagentOf = subagentFinder((sessionID) => context.session.get({ sessionID }));
  async function eventOf(hook, event) {
    const subagent = await subagentOf(event.sessionID ?? event.data?.sessionID);
    return { directory, hook, event, subagent };
  }
  async function tell(hook, event) {
    const { to_model, to_person } = await send(await eventOf(hook, event));
    // A plugin has no way of its own to the person here.
    return [to_model, to_person && `Tell the user: ${to_person}`].filter(Boolean).join("\n");
  }
  await context.session.hook(
    "prompt",
    guarded(async (event) => {
      const text = await tell("prompt", event);
      if (text) event.prompt.text += `\n\n${text}`;
    }),
  );
  await context.tool.hook("execute.before", async (event) =>
    refuseIfTold(await eventOf("execute.before", event)),
  );
  await context.tool.hook(
    "execute.after",
    guarded(async (event) => {
      const text = await tell("execute.after", event);
      if (text) {
        const content = [event.result.content ?? [], { type: "text", text }].flat();
        const part = (one) => (typeof one === "string" ? { type: "text", text: one } : one);
        event.result = { ...event.result, content: content.map(part) };
      }
    }),
  );
  // One process serves several projects, and hears the events of them all.
  const sessions = new Set();
  await context.session.hook("prompt", (event) => void sessions.add(event.sessionID));
  guarded(async () => {
    for await (const event of context.event.subscribe()) {
      if (TURN_ENDS.test(event.type) && sessions.has(event.data?.sessionID)) {
        await tell(event.type, event);
      }
    }
  })();
}

export default { id: "agent-time-machine", server, setup };
