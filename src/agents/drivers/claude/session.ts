import { randomUUID } from "node:crypto";
import type { Ended, Ending, Running } from "../../../sandbox/contract.ts";
import { LogTail } from "../../../sandbox/log-tail.ts";
import type { DriverTurn, Result } from "../../contract.ts";
import { readOutput, tryParseJson } from "../../lines.ts";
import { refuseEffort } from "../effort.ts";
import { interruptOn, shutDown } from "../process.ts";
import {
  type ClaudeLine,
  type ClaudeRequest,
  type ClaudeResult,
  GET_SETTINGS_LINE,
  INTERRUPT_LINE,
  lineSchema,
  permissionLine,
  toEvents,
  toPermissionRequest,
  userLine,
} from "./protocol.ts";
import { SubAgents } from "./sub-agents.ts";

/** How long Claude Code gets to save the conversation and exit, after its result or an interrupt. */
export const EXIT_TIMEOUT_MS = 3000;

export interface SessionEnd extends Ended {
  id: string | undefined;
  reportedCost: number;
  /** Absent when the last turn was left unfinished. */
  result: ClaudeResult | undefined;
  /** Why it was not given the message. */
  refusal: Result | undefined;
  log: string;
}

/** One run's stream-json session. Messages are queued until the process is ready for them. */
export class Session {
  #log = new LogTail();
  readonly #subAgents = new SubAgents();
  /** Messages that Claude Code has not read yet. It echoes each one when it reads it. */
  readonly #unread = new Map<string, string>();
  readonly #pendingPermissions = new Map<string, AbortController>();
  #running?: Running;
  #open = true;
  #ready = false;
  #refusal?: Result;
  #interruption?: Ending;
  #id?: string;
  #result?: ClaudeResult;
  #cost: number;

  constructor(private readonly turn: DriverTurn) {
    this.#cost = turn.conversation?.reportedCost ?? 0;
    this.steer(turn.message);
  }

  steer(text: string): boolean {
    if (!this.#open || this.turn.signal.aborted) return false;
    const uuid = randomUUID();
    this.#unread.set(uuid, text);
    if (this.#ready) this.#running?.stdin.write(userLine(text, uuid));
    return true;
  }

  close(): void {
    this.#open = false;
    for (const cancellation of this.#pendingPermissions.values()) cancellation.abort();
  }

  /** It may be called again if the process exited before it read anything. */
  async run(running: Running): Promise<SessionEnd> {
    const { signal, limits, effort } = this.turn;
    this.#running = running;
    this.#log = new LogTail();
    this.#open = true;
    this.#ready = false;
    if (effort === undefined) this.#sendUnread();
    else running.stdin.write(GET_SETTINGS_LINE);

    const deadline = setTimeout(() => this.#interrupt({ kind: "limit", limit: "time" }), limits.time);
    interruptOn(signal, running, () => this.#interrupt({ kind: "stopped" }), EXIT_TIMEOUT_MS);
    const reading = readOutput(running, (line) => this.#onLine(line), this.#log.addLine);
    const { ending, refusedHosts } = await reading.finally(() => {
      this.close();
      clearTimeout(deadline);
    });
    const result = this.#result;
    const status = result?.is_error === false ? "done" : "failed";
    for (const event of this.#subAgents.end(status)) this.turn.onEvent(event);
    return {
      id: this.#id,
      reportedCost: this.#cost,
      result,
      refusal: this.#refusal,
      log: this.#log.text,
      ending: this.#interruption ?? ending,
      refusedHosts,
    };
  }

  #sendUnread(): void {
    this.#ready = true;
    for (const [uuid, text] of this.#unread) this.#running?.stdin.write(userLine(text, uuid));
  }

  /** Given an effort that the model lacks, Claude Code would take another without a word. */
  #checkEffort(applied?: { model: string; effort: string | null }): void {
    const { effort } = this.turn;
    if (!this.#open || this.#ready || effort === undefined) return;
    if (!applied || applied.effort === effort) return this.#sendUnread();
    this.#refusal = refuseEffort("Claude Code", effort, applied.model, applied.effort ? undefined : []);
    this.#finish();
  }

  /** Claude Code saves its conversation when it is interrupted, but not when it is killed. */
  #interrupt(reason: Ending): void {
    if (!this.#open) return;
    this.#interruption = reason;
    this.#running?.stdin.write(INTERRUPT_LINE);
    this.#finish();
  }

  #finish(): void {
    this.close();
    if (this.#running) void shutDown(this.#running, EXIT_TIMEOUT_MS);
  }

  #onLine(line: string): void {
    const json = tryParseJson(line);
    if (json === undefined) return this.#log.addLine(line);
    const message = lineSchema.safeParse(json).data;
    if (!message) return;
    this.#update(message);
    for (const event of [...this.#subAgents.track(message), ...toEvents(message)]) {
      if ("text" in event) this.#log.addLine(event.text);
      this.turn.onEvent(event);
    }
  }

  async #answerPermission({ request_id, request }: ClaudeRequest): Promise<void> {
    if (!this.#open) return;
    const cancellation = new AbortController();
    this.#pendingPermissions.set(request_id, cancellation);
    const permission = await this.turn.askPermission?.(toPermissionRequest(request), cancellation.signal);
    this.#pendingPermissions.delete(request_id);
    if (permission && !cancellation.signal.aborted)
      this.#running?.stdin.write(permissionLine(request_id, request.input, permission));
  }

  /** The total covers the whole conversation. A lower one means that Claude Code began to count again. */
  #charge(total: number): void {
    this.turn.onCost(total >= this.#cost ? total - this.#cost : total);
    this.#cost = total;
    if (this.#id) this.turn.onEvent({ type: "conversation", id: this.#id, reportedCost: total });
  }

  #update(message: ClaudeLine): void {
    if (message.type === "system" && message.subtype === "init" && message.session_id !== this.#id) {
      this.#id = message.session_id;
      this.turn.onEvent({ type: "conversation", id: message.session_id, reportedCost: this.#cost });
    }
    if (message.type === "user" && message.uuid) this.#unread.delete(message.uuid);
    if (message.type === "control_request") void this.#answerPermission(message);
    if (message.type === "control_response") this.#checkEffort(message.response.response?.applied);
    if (message.type === "control_cancel_request") this.#pendingPermissions.get(message.request_id)?.abort();
    if (message.type === "result") {
      if (!this.turn.access) this.#charge(message.total_cost_usd);
      // A message that arrived during the last reply gets its own turn, and so another result.
      if (this.#interruption || (!message.is_error && this.#unread.size > 0)) return;
      this.#result ??= message;
      this.#finish();
    }
  }
}
