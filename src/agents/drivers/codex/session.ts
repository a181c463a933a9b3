import { stripVTControlCharacters } from "node:util";
import type { Ended, Running } from "../../../sandbox/contract.ts";
import { LogTail } from "../../../sandbox/log-tail.ts";
import type { AgentEvent, DriverTurn } from "../../contract.ts";
import { readOutput } from "../../lines.ts";
import { interruptOn } from "../process.ts";
import { Approvals } from "./approvals.ts";
import { EventMapper } from "./event-mapper.ts";
import { type CodexTurn, notification, type Notification, threadResponse } from "./protocol.ts";
import { type Response, Rpc } from "./rpc.ts";
import { buildThreadSettings } from "./settings.ts";
import { Steering } from "./steering.ts";

/** How long Codex gets to record an interrupt in the conversation. */
const INTERRUPT_TIMEOUT_MS = 2500;

type EndReason =
  | { kind: "turn"; turn: CodexTurn; summary: string }
  | { kind: "refused"; method: string; error: string }
  | { kind: "stopped" };

export interface SessionEnd extends Ended {
  /** Absent until the conversation holds the run's message. Before that, a new one has no file to resume. */
  id: string | undefined;
  /** Absent when the process ended first. */
  endReason: EndReason | undefined;
  log: string;
}

/** One run's session with Codex's app server. Steering is queued until the turn has started. */
export class Session {
  readonly #log = new LogTail();
  readonly #mapper = new EventMapper();
  readonly #steering = new Steering();
  #server?: { running: Running; rpc: Rpc };
  #threadId?: string;
  /** Set while a turn is running. */
  #turnId?: string;
  #recorded = false;
  #summary = "";
  #open = true;
  #endReason?: EndReason;

  constructor(private readonly turn: DriverTurn) {}

  steer(text: string): boolean {
    if (!this.#open || this.turn.signal.aborted) return false;
    this.#steering.add(text);
    this.#sendSteering();
    return true;
  }

  close(): void {
    this.#open = false;
  }

  async run(running: Running): Promise<SessionEnd> {
    const onOtherLine = (line: string) => this.#log.addLine(stripVTControlCharacters(line));
    const rpc: Rpc = new Rpc(running.stdin, {
      onOtherLine,
      onRequest: async (call, resolved) => (this.#open ? approvals.answer(call, resolved) : undefined),
      onNotification: (call) => {
        const message = notification.safeParse(call).data;
        if (!message) return;
        approvals.trackEdits(message);
        this.#onNotification(message);
      },
    });
    const approvals = new Approvals(this.turn, rpc);
    this.#server = { running, rpc };

    interruptOn(this.turn.signal, running, () => this.#interrupt(), INTERRUPT_TIMEOUT_MS);
    void this.#start(rpc);
    const reading = readOutput(running, (line) => rpc.read(line), onOtherLine);
    const ended = await reading.finally(() => this.close());
    this.#emit(this.#mapper.endSubAgents());
    return {
      ...ended,
      id: this.#recorded ? this.#threadId : undefined,
      endReason: this.#endReason,
      log: this.#log.text,
    };
  }

  async #start(rpc: Rpc): Promise<void> {
    const { conversation, fork, brief } = this.turn;
    // A fork's conversation may lack the latest decisions, and Codex does not yet send its new developer instructions.
    const message = [fork && brief?.decisions, this.turn.message].filter(Boolean).join("\n\n");
    await this.#require("initialize", { clientInfo: { name: "coppice", version: "1" } });
    rpc.notify("initialized");
    const settings = buildThreadSettings(this.turn);
    const method = conversation ? (fork ? "thread/fork" : "thread/resume") : "thread/start";
    const source = conversation && { threadId: conversation.id, excludeTurns: true };
    const response = await this.#require(method, { ...settings, ...source });
    this.#threadId = threadResponse.safeParse(response).data?.result.thread.id;
    if (this.#threadId === undefined) this.#finish({ kind: "refused", method, error: "It named no thread." });
    else this.#startTurn([message, ...this.#steering.takeUnanswered()]);
  }

  /** If this request fails, the run ends. */
  async #require(method: string, params: object): Promise<Response | undefined> {
    const response = this.#open ? await this.#server?.rpc.request(method, params) : undefined;
    if (response && "error" in response) this.#finish({ kind: "refused", method, error: response.error });
    return response;
  }

  #startTurn(texts: string[]): void {
    const input = [textInput(texts.join("\n\n"))];
    void this.#require("turn/start", { threadId: this.#threadId, input, effort: this.turn.effort });
  }

  #sendSteering(): void {
    if (this.#turnId === undefined) return;
    const turn = { threadId: this.#threadId, expectedTurnId: this.#turnId };
    for (const { id, text } of this.#steering.takeUnsent()) {
      const params = { ...turn, clientUserMessageId: id, input: [textInput(text)] };
      void this.#server?.rpc.request("turn/steer", params);
    }
  }

  #interrupt(): void {
    if (!this.#open) return;
    if (this.#turnId === undefined) return this.#finish({ kind: "stopped" });
    this.close();
    this.#endReason = { kind: "stopped" };
    void this.#server?.rpc.request("turn/interrupt", { threadId: this.#threadId, turnId: this.#turnId });
  }

  /** Codex saves the conversation before it reports the end of a turn. A normal exit would take 2 s more. */
  #finish(reason: EndReason): void {
    this.close();
    this.#endReason ??= reason;
    this.#server?.running.stop();
  }

  #onNotification(message: Notification): void {
    this.#emit(this.#mapper.toEvents(message, this.#threadId));
    const { method, params } = message;
    if (params.threadId !== this.#threadId) return;
    if (method === "turn/started") {
      this.#turnId = params.turn.id;
      this.#sendSteering();
    } else if (method === "item/started") {
      this.#steering.onItemStarted(params.item);
    } else if (method === "item/completed") {
      const { item } = params;
      // A message with a `delivery` is a progress note, and not the final answer.
      if (item.type === "agentMessage" && !item.delivery && item.text.trim() !== "")
        this.#summary = item.text;
      if (item.type === "userMessage" && !this.#recorded) {
        this.#recorded = true;
        this.#emit([{ type: "conversation", id: params.threadId, reportedCost: 0 }]);
      }
    } else if (method === "turn/completed") {
      this.#turnId = undefined;
      const rest = this.#steering.takeUnanswered();
      if (this.#open && params.turn.status === "completed" && rest.length > 0) this.#startTurn(rest);
      else this.#finish({ kind: "turn", turn: params.turn, summary: this.#summary });
    }
  }

  #emit(events: AgentEvent[]): void {
    for (const event of events) {
      if ("text" in event) this.#log.addLine(event.text);
      this.turn.onEvent(event);
    }
  }
}

const textInput = (text: string) => ({ type: "text", text });
