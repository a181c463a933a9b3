import type { Writable } from "node:stream";
import { z } from "zod";

const message = z.object({
  id: z.union([z.number(), z.string()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

export interface Call {
  method: string;
  params: unknown;
}

export type Response = { result: unknown } | { error: string };

export interface Listener {
  notified(call: Call): void;
  /** Gives nothing for a method that it does not know. */
  asked(call: Call): Promise<object | undefined>;
  /** A line that is no message. */
  stray(line: string): void;
}

const UNKNOWN_METHOD = -32601;

/** The app server's JSON-RPC. It leaves out the `jsonrpc` field, without which the ACP and MCP SDKs reject a message. */
export class Rpc {
  readonly #output: Writable;
  readonly #listener: Listener;
  readonly #waiting = new Map<number | string, (response: Response) => void>();
  #lastId = 0;

  constructor(output: Writable, listener: Listener) {
    this.#output = output;
    this.#listener = listener;
  }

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
    const said = parse(line);
    if (!said) return this.#listener.stray(line);
    const { id, method, params, result, error } = said;
    if (method !== undefined) {
      if (id === undefined) this.#listener.notified({ method, params });
      else void this.#answer(id, { method, params });
    } else if (id !== undefined) {
      this.#waiting.get(id)?.(error ? { error: error.message } : { result });
      this.#waiting.delete(id);
    }
  }

  async #answer(id: number | string, call: Call): Promise<void> {
    const result = await this.#listener.asked(call);
    const error = { code: UNKNOWN_METHOD, message: `Coppice does not answer ${call.method}.` };
    this.#send(result ? { id, result } : { id, error });
  }

  #send(said: object): void {
    if (this.#output.writable) this.#output.write(`${JSON.stringify(said)}\n`);
  }
}

function parse(line: string): z.output<typeof message> | undefined {
  try {
    return message.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}
