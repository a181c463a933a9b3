import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { type Harness, work } from "./work.ts";

interface Message {
  id?: number | string;
  method?: string;
  params?: { modelId?: string; prompt?: { text: string }[] };
  result?: { outcome?: { optionId?: string } };
}

const send = (message: object) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

/** As much of the Agent Client Protocol as it takes to ask for permission, which a `command` harness cannot. */
export function serveAcp(): void {
  const sessionId = randomUUID();
  const onAnswer = new Map<Message["id"], (answer: Message) => void>();
  const update = (sessionUpdate: string, fields: object) =>
    send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
  let summary: Promise<string> | undefined;

  const harness: Harness = {
    type: "acp",
    report: (text) =>
      update("agent_message_chunk", { messageId: randomUUID(), content: { type: "text", text } }),
    async run(command, execute) {
      const id = randomUUID();
      const toolCall = {
        toolCallId: id,
        name: "shell",
        title: command,
        kind: "execute",
        rawInput: { command },
      };
      const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
      send({ id, method: "session/request_permission", params: { sessionId, toolCall, options } });
      const { result } = await new Promise<Message>((resolve) => onAnswer.set(id, resolve));
      if (result?.outcome?.optionId !== "allow_once") return undefined;
      const rawOutput = execute();
      update("tool_call", { ...toolCall, status: "completed", rawOutput });
      return rawOutput;
    },
  };

  async function answer({ method, params }: Message): Promise<object> {
    if (method === "initialize") return { protocolVersion: 1 };
    if (method === "session/new") return { sessionId };
    if (method === "session/set_model") harness.model = params?.modelId;
    if (method !== "session/prompt") return {};
    // A second prompt brings the reason for a denial, or a steer. Neither changes a script.
    harness.report(await (summary ??= work(params?.prompt?.[0]?.text ?? "", harness)));
    return { stopReason: "end_turn" };
  }

  createInterface({ input: process.stdin }).on("line", (line) => {
    const message: Message = JSON.parse(line);
    const { id, method } = message;
    if (method === undefined) onAnswer.get(id)?.(message);
    else if (id !== undefined) void answer(message).then((result) => send({ id, result }));
  });
}
