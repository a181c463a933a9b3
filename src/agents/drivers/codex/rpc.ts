import type { Writable } from "node:stream";
import { z } from "zod";
import { toJsonLine, tryParseJson } from "../../lines.ts";

const requestId = z.union([z.number(), z.string()]);
const message = z.object({
  id: requestId.optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

const resolved = z.object({ requestId });

export interface Call {
  method: string;
  params: unknown;
}

export type Response = { result: unknown } | { error: string };

interface Listener {
  onNotification(call: Call): void;
  /** Returns undefined for an unknown method. `signal` is aborted when the server stops waiting. */
  onRequest(call: Call, signal: AbortSignal): Promise<object | undefined>;
  onOtherLine(line: string): void;
}

const UNKNOWN_METHOD = -32601;

/** The app server's JSON-RPC. It omits the `jsonrpc` field, so the ACP and MCP SDKs would reject its messages. */
export class Rpc {
  readonly #waiting = new Map<number | string, (response: Response) => void>();
  /** The server's requests that have no answer yet. */
  readonly #incoming = new Map<number | string | undefined, AbortController>();
  #lastId = 0;

  constructor(
    private readonly output: Writable,
    private readonly listener: Listener,
  ) {}

  /** It never rejects, and never settles if the process ends first. */
  request(method: string, params: object): Promise<Response> {
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  notify(method: string): void {
    this.#send({ method });
  }

  read(line: string): void {
    const parsed = message.safeParse(tryParseJson(line)).data;
    if (!parsed) return this.listener.onOtherLine(line);
    const { id, method, params, result, error } = parsed;
    if (method === "serverRequest/resolved") {
      this.#incoming.get(resolved.safeParse(params).data?.requestId)?.abort();
    } else if (method !== undefined) {
      if (id === undefined) this.listener.onNotification({ method, params });
      else void this.#answer(id, { method, params });
    } else if (id !== undefined) {
      this.#waiting.get(id)?.(error ? { error: error.message } : { result });
      this.#waiting.delete(id);
    }
  }

  async #answer(id: number | string, call: Call): Promise<void> {
    const cancellation = new AbortController();
    this.#incoming.set(id, cancellation);
    const result = await this.listener.onRequest(call, cancellation.signal);
    this.#incoming.delete(id);
    if (cancellation.signal.aborted) return;
    const error = { code: UNKNOWN_METHOD, message: `Coppice does not answer ${call.method}.` };
    this.#send(result ? { id, result } : { id, error });
  }

  #send(payload: object): void {
    if (this.output.writable) this.output.write(toJsonLine(payload));
  }
}
