// Tells doover what OpenCode is about to do, so that it can be undone.
// `doover init --agent opencode` writes this file, and replaces any change made to it.

import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import { execFile } from "node:child_process";

type Entry = { type: string; command: string; timeout: number };
type Settings = { version: number; hooks: Record<string, Entry[]> };
type Reply = { systemMessage?: string; additionalContext?: string };
type Fields = Record<string, unknown>;

const SETTINGS: Settings = /* hooks */ {} /* end of hooks */;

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

function failure(error: string): Fields {
  if (/rejected permission|prevents you from using/.test(error)) {
    return { failure_type: "permission_denied" };
  }
  return { is_interrupt: /abort/i.test(error) };
}

export async function Doover({ client, directory }: PluginInput): Promise<Hooks> {
  /** For the session of each subagent, the person's session that it works for. */
  const owners = new Map<string, string>();
  const sessions = new Set<string>();
  /** The calls that have begun and not ended, by id. */
  const open = new Map<string, Fields>();

  async function tell(event: string, session: string, fields: Fields = {}): Promise<Reply> {
    const entry = SETTINGS.hooks[event]?.[0];
    if (!entry) return {};
    const owner = owners.get(session);
    sessions.add(owner ?? session);
    const who = { session_id: owner ?? session, agent_id: owner && session };
    const reply = await run(entry, { hook_event_name: event, cwd: directory, ...who, ...fields });
    if (reply.systemMessage) {
      const body = { message: reply.systemMessage, variant: "warning" as const };
      client.tui.showToast({ body }).catch(() => {});
    }
    return reply;
  }

  async function end(event: string, session: string, id: string, fields: Fields): Promise<Reply> {
    const call = open.get(id);
    open.delete(id);
    return call ? tell(event, session, { ...call, ...fields }) : {};
  }

  return {
    "chat.message": async ({ sessionID }, { parts }): Promise<void> => {
      if (owners.has(sessionID)) return;
      const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
      await tell("chat.message", sessionID, { prompt: texts.join("\n") });
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }): Promise<void> => {
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args };
      open.set(callID, call);
      await tell("tool.execute.before", sessionID, call);
    },
    "tool.execute.after": async ({ sessionID, callID }, result): Promise<void> => {
      const fields = { tool_response: { exit: result?.metadata?.exit } };
      const reply = await end("tool.execute.after", sessionID, callID, fields);
      if (reply.additionalContext && typeof result?.output === "string") {
        result.output += `\n\n${reply.additionalContext}`;
      }
    },
    event: async ({ event }): Promise<void> => {
      if (event.type === "session.created") {
        const { id, parentID } = event.properties.info;
        if (parentID) owners.set(id, owners.get(parentID) ?? parentID);
        else await tell("session.created", id);
      } else if (event.type === "message.part.updated") {
        const { part } = event.properties;
        if (part.type === "tool" && part.state.status === "error") {
          await end("tool.error", part.sessionID, part.callID, failure(part.state.error));
        }
      }
    },
    dispose: async (): Promise<void> => {
      await Promise.all([...sessions].map((session) => tell("dispose", session)));
    },
  };
}
