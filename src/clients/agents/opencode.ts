// Tells doover what OpenCode is about to do, so that it can be undone.
// `doover init --agent opencode` writes this file, and replaces any change made to it.

import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Plugin } from "@opencode/plugin";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";

type Entry = { type: string; command: string; timeout: number };
type Settings = { version: number; hooks: Record<string, Entry[]> };
type Reply = { systemMessage?: string; additionalContext?: string };
type Fields = Record<string, unknown>;
type Call = { tool: string; sessionID: string; id: string; input: unknown };

const SETTINGS: Settings = /* hooks */ {} /* end of hooks */;

/** How OpenCode words the error of a call that was not allowed to run. */
const DENIAL: RegExp =
  /rejected permission|prevents you from using|declined this tool call|^Permission denied: /;

/** Never rejects: no fault of doover's may stop a tool. */
function run(entry: Entry, payload: Fields): Promise<Reply> {
  return new Promise<string>((resolve) => {
    const options = { timeout: entry.timeout };
    const hook = execFile("/bin/sh", ["-c", entry.command], options, (_, reply) => resolve(reply));
    hook.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((reply): Reply => JSON.parse(reply))
    .catch((): Reply => ({}));
}

/** The calls that a script makes all carry the id of the script's own call. */
function innerId({ tool, id, input }: Call): string {
  return `${id}:${createHash("sha256").update(JSON.stringify([tool, input])).digest("hex")}`;
}

/** Passes the events of one folder's sessions to doover's hooks. */
class Messenger {
  /** For each session, the person's session that it works for, which may be itself. */
  private owners = new Map<string, string>();
  /** The calls that have begun and not ended, by id. */
  private open = new Map<string, Fields>();
  private directory: string;
  private warn: (message: string) => void;

  constructor(directory: string, warn: (message: string) => void) {
    this.directory = directory;
    this.warn = warn;
  }

  async start(session: string, parent: string | undefined): Promise<void> {
    if (this.owners.has(session)) return;
    this.owners.set(session, parent ? this.ownerOf(parent) : session);
    if (!parent) await this.tell("session.created", session, {});
  }

  async prompt(session: string, prompt: string): Promise<void> {
    if (this.ownerOf(session) === session) await this.tell("chat.message", session, { prompt });
  }

  async before(call: Call): Promise<void> {
    const id = this.open.has(call.id) ? innerId(call) : call.id;
    const fields = { tool_name: call.tool, tool_use_id: id, tool_input: call.input };
    this.open.set(id, fields);
    await this.tell("tool.execute.before", call.sessionID, fields);
  }

  /** Gives what the model should be told, if anything. */
  async after(call: Call, response: Fields): Promise<string | undefined> {
    const reply = await this.end("tool.execute.after", call, { tool_response: response });
    return reply.additionalContext;
  }

  async failed(call: Call, error: string): Promise<void> {
    const how = DENIAL.test(error) ? { failure_type: "permission_denied" } : {};
    await this.end("tool.error", call, { ...how, is_interrupt: /abort/i.test(error) });
  }

  async dispose(): Promise<void> {
    const sessions = [...new Set(this.owners.values())];
    await Promise.all(sessions.map((session) => this.tell("dispose", session, {})));
  }

  private ownerOf(session: string): string {
    if (!this.owners.has(session)) this.owners.set(session, session);
    return this.owners.get(session) ?? session;
  }

  private async end(event: string, call: Call, how: Fields): Promise<Reply> {
    const id = this.open.size > 1 && this.open.has(innerId(call)) ? innerId(call) : call.id;
    const fields = this.open.get(id);
    this.open.delete(id);
    return fields ? this.tell(event, call.sessionID, { ...fields, ...how }) : {};
  }

  private async tell(event: string, session: string, fields: Fields): Promise<Reply> {
    const entry = SETTINGS.hooks[event]?.[0];
    if (!entry) return {};
    const owner = this.ownerOf(session);
    const who = { session_id: owner, agent_id: owner === session ? undefined : session };
    const where = { hook_event_name: event, cwd: this.directory };
    const reply = await run(entry, { ...where, ...who, ...fields });
    if (reply.systemMessage) this.warn(reply.systemMessage);
    return reply;
  }
}

/** The entry point of OpenCode 1. */
async function server({ client, directory }: PluginInput): Promise<Hooks> {
  const doover = new Messenger(directory, (message: string): void => {
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  });
  return {
    "chat.message": ({ sessionID }, { parts }): Promise<void> => {
      const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
      return doover.prompt(sessionID, texts.join("\n"));
    },
    "tool.execute.before": ({ tool, sessionID, callID }, { args }): Promise<void> =>
      doover.before({ tool, sessionID, id: callID, input: args }),
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result): Promise<void> => {
      const call = { tool, sessionID, id: callID, input: args };
      const exit: unknown = result?.metadata?.exit;
      const note = await doover.after(call, { exit, interrupted: exit === null });
      if (note && typeof result?.output === "string") result.output += `\n\n${note}`;
    },
    event: async ({ event }): Promise<void> => {
      if (event.type === "session.created") {
        await doover.start(event.properties.info.id, event.properties.info.parentID);
      } else if (event.type === "message.part.updated") {
        const { part } = event.properties;
        if (part.type !== "tool" || part.state.status !== "error") return;
        const { tool, sessionID, callID, state } = part;
        await doover.failed({ tool, sessionID, id: callID, input: state.input }, state.error);
      }
    },
    dispose: (): Promise<void> => doover.dispose(),
  };
}

/** The entry point of OpenCode 2, whose plugins run in a server that cannot show a warning. */
async function setup({ location, session, tool }: Plugin.Context): Promise<Plugin.Cleanup> {
  const doover = new Messenger(location.directory, (): void => {});
  await session.hook("prompt", async ({ sessionID, prompt }): Promise<void> => {
    const info = await session.get({ sessionID }).catch(() => undefined);
    await doover.start(sessionID, info?.parentID);
    await doover.prompt(sessionID, prompt.text);
  });
  await tool.hook("execute.before", (call): Promise<void> => doover.before(call));
  await tool.hook("execute.after", async (call): Promise<void> => {
    if (call.status === "error") return doover.failed(call, call.error.message);
    const { exit, timeout, status } = Object(call.result.output);
    const response = { exit, interrupted: timeout === true, running: status === "running" };
    const text = await doover.after(call, response);
    const { content } = call.result;
    if (text && Array.isArray(content)) {
      call.result = { ...call.result, content: [...content, { type: "text", text }] };
    }
  });
  return (): Promise<void> => doover.dispose();
}

export default { id: "doover", server, setup };
