import { randomUUID } from "node:crypto";
import type { Ended, Ending, Running } from "../../../sandbox/contract.ts";
import { LogTail } from "../../../sandbox/log-tail.ts";
import type { DriverTurn } from "../../contract.ts";
import { forEachLine } from "../../lines.ts";
import { SubAgents } from "./sub-agents.ts";
import {
  type ClaudeLine,
  type ClaudeResult,
  toEvents,
  interruptLine,
  parseLine,
  permissionLine,
  toPermissionRequest,
  type ClaudeRequest,
  userLine,
} from "./protocol.ts";

/** How long Claude Code gets to save the conversation and exit, after its result or an interrupt. */
export const EXIT_TIMEOUT_MS = 3000;

/** What Claude Code said in one run. */
export interface SessionEnd extends Ended {
  id: string | undefined;
  /** Absent when the last turn was left unfinished. */
  result: ClaudeResult | undefined;
  log: string;
}

/** Both sides of one run's stream-json. Messages that come before the process does are kept for it. */
export class Session {
  readonly #turn: DriverTurn;
  readonly #log = new LogTail();
  readonly #subAgents = new SubAgents();
  /** Messages that Claude Code has not yet echoed, which it does as it takes them up. */
  readonly #unread = new Map<string, string>();
  /** Its requests for permission that have no answer yet. */
  readonly #pendingPermissions = new Map<string, AbortController>();
  #running: Running | undefined;
  #open = true;
  #interruption: Ending | undefined;
  #killTimer: NodeJS.Timeout | undefined;
  #heard: Omit<SessionEnd, keyof Ended | "log"> = {
    id: undefined,
    result: undefined,
  };

  constructor(turn: DriverTurn) {
    this.#turn = turn;
    this.steer(turn.message);
  }

  steer(text: string): boolean {
    if (!this.#open || this.#turn.signal.aborted) return false;
    const uuid = randomUUID();
    this.#unread.set(uuid, text);
    this.#running?.stdin.write(userLine(text, uuid));
    return true;
  }

  close(): void {
    this.#open = false;
    this.#running?.stdin.end();
    for (const cancellation of this.#pendingPermissions.values()) cancellation.abort();
  }

  async run(running: Running): Promise<SessionEnd> {
    const { signal, limits } = this.#turn;
    this.#running = running;
    for (const [uuid, text] of this.#unread) running.stdin.write(userLine(text, uuid));

    const stop = () => this.#interrupt({ kind: "stopped" });
    const deadline = setTimeout(() => this.#interrupt({ kind: "limit", limit: "time" }), limits.time);
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    try {
      await Promise.all([
        forEachLine(running.stdout, (line) => this.#onLine(line)),
        forEachLine(running.stderr, (line) => this.#log.add(`${line}\n`)),
      ]);
      const { ending, refusedHosts } = await running.ended;
      const status = this.#heard.result?.is_error === false ? "done" : "failed";
      for (const event of this.#subAgents.end(status)) this.#turn.onEvent(event);
      return { ...this.#heard, ending: this.#interruption ?? ending, refusedHosts, log: this.#log.text };
    } finally {
      this.close();
      signal.removeEventListener("abort", stop);
      clearTimeout(deadline);
      clearTimeout(this.#killTimer);
      running.stop();
      await running.ended;
    }
  }

  /** An interrupted Claude Code saves where it was. A killed one does not. */
  #interrupt(reason: Ending): void {
    if (!this.#open) return;
    this.#interruption = reason;
    this.#running?.stdin.write(interruptLine());
    this.#finish();
  }

  #finish(): void {
    this.close();
    this.#killTimer ??= setTimeout(() => this.#running?.stop(), EXIT_TIMEOUT_MS);
  }

  #onLine(line: string): void {
    const message = parseLine(line);
    if (message === "other") return;
    if (message === "not-json") return this.#log.add(`${line}\n`);
    this.#update(message);
    for (const event of [...this.#subAgents.track(message), ...toEvents(message)]) {
      if ("text" in event) this.#log.add(`${event.text}\n`);
      this.#turn.onEvent(event);
    }
  }

  async #answerPermission({ request_id, request }: ClaudeRequest): Promise<void> {
    if (!this.#open) return;
    const cancellation = new AbortController();
    this.#pendingPermissions.set(request_id, cancellation);
    const permission = await this.#turn.askPermission?.(toPermissionRequest(request), cancellation.signal);
    this.#pendingPermissions.delete(request_id);
    if (permission && !cancellation.signal.aborted)
      this.#running?.stdin.write(permissionLine(request_id, request.input, permission));
  }

  #update(message: ClaudeLine): void {
    const heard = this.#heard;
    if (message.type === "system" && message.subtype === "init" && message.session_id !== heard.id) {
      heard.id = message.session_id;
      this.#turn.onEvent({ type: "conversation", id: message.session_id, reportedCost: 0 });
    }
    if (message.type === "user" && message.uuid) this.#unread.delete(message.uuid);
    if (message.type === "control_request") void this.#answerPermission(message);
    if (message.type === "control_cancel_request") this.#pendingPermissions.get(message.request_id)?.abort();
    if (message.type === "result") {
      // A message that came during the last reply gets a turn of its own, with another result.
      if (this.#interruption || (!message.is_error && this.#unread.size > 0)) return;
      heard.result ??= message;
      this.#finish();
    }
  }
}
