// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. plugin.js is put before this.
const TURN_ENDS = /^session\.(idle|execution\.(succeeded|failed|interrupted))$/;
const TM_LINE = /^\s*\/tm(:tm)?(\s|$)/;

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
  const tellPrompt = guarded(async (input, output) => {
    const text = await tell("chat.message", input, output);
    const last = output.parts.at(-1);
    if (text) {
      const { sessionID, messageID } = last;
      const id = `${last.id}tm`;
      output.parts.push({ id, sessionID, messageID, type: "text", text, synthetic: true });
    }
  });
  // An `ignored` part is shown, and never sent to a model.
  async function answer(input, line) {
    const { sessionID: id, agent, model, variant } = input;
    // A message that arrives during a turn would make the model take another step.
    while (((await client.session.status()).data?.[id]?.type ?? "idle") !== "idle") {
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
    const text = await answerTo(await eventOf("chat.message", input, { parts: [{ text: line }] }));
    const parts = [{ type: "text", text: `${line.trim()}\n\n${text}`, ignored: true }];
    const body = { agent, model, variant, parts, noReply: true };
    await client.session.prompt({ path: { id }, body });
  }
  return {
    // It would run any !`command` in the words that it puts into a template, such as a pasted
    // error. So the template asks for a word that no line has, and the words are put in afterwards.
    config: guarded(async (config) => {
      config.command = { tm: { template: "/tm $999999", description: ABOUT_TM }, ...config.command };
    }),
    "command.execute.before": guarded(async (input, { parts }) => {
      if (input.command === "tm" && parts[0].text === "/tm") parts[0].text += ` ${input.arguments}`;
    }),
    "chat.message": async (input, output) => {
      if (output.parts.every((part) => part.ignored)) return;
      const typed = output.parts.filter((part) => part.text && !part.synthetic);
      const line = typed.map((part) => part.text).join("\n");
      if (!TM_LINE.test(line) || (await subagentOf(input.sessionID))) {
        return tellPrompt(input, output);
      }
      await answer(input, line);
      throw new Error("tm has answered this line."); // Nothing else keeps it from the model.
    },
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
  const tellPrompt = guarded(async (event) => {
    const text = await tell("prompt", event);
    if (text) event.prompt.text += `\n\n${text}`;
  });
  // The person sees only a note's description, and the model only its text, which must not be empty.
  async function answer(sessionID, line) {
    await context.session.wait({ sessionID });
    const said = await answerTo(await eventOf("prompt", { sessionID, prompt: { text: line } }));
    const note = { description: `${line.trim()}\n\n${said}`, text: "(The user looked at tm.)" };
    await context.session.synthetic({ sessionID, ...note, resume: false });
    return said;
  }
  await context.session.hook("prompt", async (event) => {
    const { sessionID, prompt } = event;
    if (!TM_LINE.test(prompt.text) || (await subagentOf(sessionID))) return tellPrompt(event);
    throw new Error(await answer(sessionID, prompt.text)); // `opencode run` knows no commands.
  });
  const execute = async ({ sessionID, prompt }) => void (await answer(sessionID, `/tm ${prompt.text}`));
  await guarded(async () =>
    context.command.transform((all) => all.add({ name: "tm", description: ABOUT_TM, execute })),
  )();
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
