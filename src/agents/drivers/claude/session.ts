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
  readonly #children = new SubAgents();
  /** Messages that Claude Code has not yet echoed, which it does as it takes them up. */
  readonly #unread = new Map<string, string>();
  /** Its requests for permission that have no answer yet. */
  readonly #asked = new Map<string, AbortController>();
  #running: Running | undefined;
  #open = true;
  #interruption: Ending | undefined;
  #killer: NodeJS.Timeout | undefined;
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
    for (const withdrawal of this.#asked.values()) withdrawal.abort();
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
        forEachLine(running.stdout, (line) => this.#read(line)),
        forEachLine(running.stderr, (line) => this.#log.add(`${line}\n`)),
      ]);
      const { ending, refusedHosts } = await running.ended;
      const status = this.#heard.result?.is_error === false ? "done" : "failed";
      for (const event of this.#children.end(status)) this.#turn.onEvent(event);
      return { ...this.#heard, ending: this.#interruption ?? ending, refusedHosts, log: this.#log.text };
    } finally {
      this.close();
      signal.removeEventListener("abort", stop);
      clearTimeout(deadline);
      clearTimeout(this.#killer);
      running.stop();
      await running.ended;
    }
  }

  /** An interrupted Claude Code saves where it was. A killed one does not. */
  #interrupt(why: Ending): void {
    if (!this.#open) return;
    this.#interruption = why;
    this.#running?.stdin.write(interruptLine());
    this.#finish();
  }

  #finish(): void {
    this.close();
    this.#killer ??= setTimeout(() => this.#running?.stop(), EXIT_TIMEOUT_MS);
  }

  #read(line: string): void {
    const said = parseLine(line);
    if (said === "other") return;
    if (said === "not-json") return this.#log.add(`${line}\n`);
    this.#note(said);
    for (const event of [...this.#children.track(said), ...toEvents(said)]) {
      if ("text" in event) this.#log.add(`${event.text}\n`);
      this.#turn.onEvent(event);
    }
  }

  async #answer({ request_id, request }: ClaudeRequest): Promise<void> {
    if (!this.#open) return;
    const withdrawal = new AbortController();
    this.#asked.set(request_id, withdrawal);
    const permission = await this.#turn.askPermission?.(toPermissionRequest(request), withdrawal.signal);
    this.#asked.delete(request_id);
    if (permission && !withdrawal.signal.aborted)
      this.#running?.stdin.write(permissionLine(request_id, request.input, permission));
  }

  #note(said: ClaudeLine): void {
    const heard = this.#heard;
    if (said.type === "system" && said.subtype === "init" && said.session_id !== heard.id) {
      heard.id = said.session_id;
      this.#turn.onEvent({ type: "conversation", id: said.session_id, reportedCost: 0 });
    }
    if (said.type === "user" && said.uuid) this.#unread.delete(said.uuid);
    if (said.type === "control_request") void this.#answer(said);
    if (said.type === "control_cancel_request") this.#asked.get(said.request_id)?.abort();
    if (said.type === "result") {
      // A message that came during the last reply gets a turn of its own, with another result.
      if (this.#interruption || (!said.is_error && this.#unread.size > 0)) return;
      heard.result ??= said;
      this.#finish();
    }
  }
}
