import type { Launch, Running } from "../../../sandbox/contract.ts";
import { LogTail } from "../../../sandbox/log-tail.ts";
import type { DriverTurn, Outcome, Result } from "../../contract.ts";
import { forEachLine, toJsonLine, tryParseJson } from "../../lines.ts";
import { refuseEffort } from "../effort.ts";
import { buildOutcome, explainEarlyExit, failed } from "../outcomes.ts";
import { interruptOn, shutDown } from "../process.ts";
import { getQualifiedModel } from "../providers.ts";
import type { MessageQueue } from "../steering.ts";
import { ALLOWED, callSchema, needsNoPermission, toPermissionRequest } from "./permission.ts";
import { messageSchema, type PiMessage, type Reply } from "./protocol.ts";

type MessageOfType<Type> = Extract<PiMessage, { type: Type }>;

export async function runSession(launch: Launch, turn: DriverTurn, queue: MessageQueue): Promise<Outcome> {
  const running = await turn.sandbox.start(launch);
  const session = new Session(running, turn, queue);
  const { log } = session;
  function onLine(line: string): void {
    const json = tryParseJson(line);
    const message = messageSchema.safeParse(json).data;
    if (message) session.onMessage(message);
    else if (json === undefined) log.addLine(line);
  }
  const messages = forEachLine(running.stdout, onLine).finally(() => shutDown(running));
  await Promise.allSettled([messages, forEachLine(running.stderr, log.addLine)]);

  const { ending, refusedHosts } = await running.ended;
  const { id } = session;
  const noSource = turn.fork && id === undefined && log.text.includes("No session found");
  let result: Result = noSource
    ? { kind: "conversation-lost" }
    : (session.result ?? explainEarlyExit(ending, turn.limits, ""));
  if (turn.signal.aborted && result.kind !== "done") result = { kind: "stopped" };
  if (result.kind === "failed") result = { ...result, log: log.text };
  return buildOutcome(turn, result, { id, refusedHosts });
}

class Session {
  readonly log = new LogTail();
  id?: string;
  result?: Result;
  /** Prompts that Pi has not yet acknowledged. A prompt that arrives after `agent_settled` starts Pi again. */
  #inFlight = 0;
  #lastReply?: Reply;

  constructor(
    private readonly running: Running,
    private readonly turn: DriverTurn,
    private readonly queue: MessageQueue,
  ) {
    queue.onAdd = () => this.#sendNext();
    interruptOn(turn.signal, running, () => {
      if (this.id === undefined) return running.stop();
      this.#send({ type: "clear_queue" });
      this.#send({ type: "abort" });
    });
    this.#send({ type: "get_state" });
  }

  onMessage(message: PiMessage): void {
    const { onEvent } = this.turn;
    switch (message.type) {
      case "response":
        return this.#onResponse(message);
      case "message_end": {
        const { content } = (this.#lastReply = message.message);
        if (content.trim()) onEvent({ type: "text", text: content.trim() });
        return;
      }
      case "tool_execution_start": {
        const { tool, detail } = toPermissionRequest({ toolName: message.toolName, input: message.args });
        return onEvent({ type: "tool", name: tool, detail });
      }
      case "tool_execution_end":
        return onEvent({ type: "tool-result", text: message.result.content, failed: message.isError });
      case "extension_ui_request":
        return void this.#answer(message);
      case "agent_settled":
        if (this.#inFlight === 0) this.#end(this.#getResult());
    }
  }

  #onResponse({ command, success, error, data }: MessageOfType<"response">): void {
    if (!success) {
      this.log.addLine(String(error));
      return this.#end(failed("Pi refused the task. Its log says why."));
    }
    if (command === "get_state" && data?.sessionId) {
      // Given an id that it does not know, Pi begins a new session under it.
      if (this.turn.conversation && !data.messageCount) return this.#end({ kind: "conversation-lost" });
      const { effort } = this.turn;
      // Given a level that the model lacks, Pi takes another.
      if (effort && data.thinkingLevel !== effort)
        return this.#end(refuseEffort("Pi", effort, getQualifiedModel(this.turn)));
      this.id = data.sessionId;
      this.turn.onEvent({ type: "conversation", id: this.id, reportedCost: 0 });
      this.#sendNext();
    } else if (command === "prompt") {
      this.#inFlight -= 1;
      this.#sendNext();
    }
  }

  /** One at a time, so that they keep their order. */
  #sendNext(): void {
    if (this.id === undefined || this.#inFlight > 0 || !this.queue.hasMessages || this.turn.signal.aborted)
      return;
    this.#inFlight += 1;
    this.#send({ type: "prompt", message: this.queue.take(), streamingBehavior: "steer" });
  }

  async #answer({ id, method, title = "", message }: MessageOfType<"extension_ui_request">): Promise<void> {
    const { askPermission, onEvent, signal } = this.turn;
    if (method === "notify") return message ? onEvent({ type: "notice", text: message }) : undefined;
    const call = callSchema.safeParse(tryParseJson(title)).data;
    if (!call || !askPermission) return this.#send({ type: "extension_ui_response", id, cancelled: true });
    // Pi waits for each answer until it is interrupted.
    const permission = (await needsNoPermission(call, this.turn))
      ? undefined
      : await askPermission(toPermissionRequest(call), signal);
    const value = permission?.allowed === false ? `Not allowed. ${permission.reason}` : ALLOWED;
    this.#send({ type: "extension_ui_response", id, value });
  }

  /** Pi sends `agent_settled` after an error too. */
  #getResult(): Result {
    const { stopReason, content = "", errorMessage = "" } = this.#lastReply ?? {};
    if (stopReason === "stop") return { kind: "done", summary: content.trim() };
    this.log.addLine(errorMessage);
    return stopReason === "length"
      ? failed("Pi reached the model's limit of tokens. Split the task, or tell it to go on.")
      : failed("Pi ended with an error. Its log says more.");
  }

  #end(result: Result): void {
    this.result ??= result;
    this.queue.close();
    void shutDown(this.running);
  }

  #send(command: object): void {
    this.running.stdin.write(toJsonLine(command));
  }
}
