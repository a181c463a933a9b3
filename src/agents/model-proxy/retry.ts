import type { IncomingHttpHeaders } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { Environment } from "../../sandbox/contract.ts";
import { jsonOf } from "../lines.ts";
import type { Account, Credential } from "./account.ts";
import type { Trouble } from "./apis/api.ts";
import type { Bill } from "./bill.ts";
import { concealParts } from "./redact.ts";
import { type Answer, beginningOf, post } from "./post.ts";
import type { ModelRequest } from "./request.ts";
import { unanswered } from "./connection-errors.ts";
import { troubleOf } from "./failures.ts";

/** Milliseconds before each retry. */
export const DELAYS = [500, 1000, 2000, 4000, 8000, 15_000];
/** A request waits no longer in all, whatever the provider asks for. A run that must is better off without its worker. */
const PATIENCE = 35_000;
const LONGEST_ERROR = 2 ** 16;

export interface Sender {
  account: Account;
  env: Environment;
  delays: number[];
  onNotice(this: void, text: string): void;
}

/** `text` holds no secret. */
export interface Failure {
  kind: "failure";
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  trouble: Trouble;
  credential?: Credential;
}

export type Sent =
  | { kind: "reply"; answer: Answer; credential: Credential }
  | Failure
  | { kind: "lapsed"; log: string }
  /** The harness hung up. If the request had been `delivered`, the provider may charge for it. */
  | { kind: "abandoned"; delivered: boolean };

/** Sends a request until there is a reply, or an error that waiting does not mend. */
export async function send(
  request: ModelRequest,
  bill: Bill,
  sender: Sender,
  signal: AbortSignal,
): Promise<Sent> {
  async function billed(refusal?: Failure): Promise<Sent> {
    await bill.open();
    const sent = await attempt(request, sender, signal, refusal);
    const costs = sent.kind === "reply" || (sent.kind === "abandoned" && sent.delivered);
    if (!costs) await bill.cancel();
    return sent;
  }
  const delays = request.paid ? [...sender.delays] : [];
  let waited = 0;
  let renewed = false;
  for (;;) {
    let sent = await billed();
    if (sent.kind === "failure" && sent.status === 401 && !renewed) {
      renewed = true;
      sent = await billed(sent);
    }
    if (sent.kind !== "failure" || sent.trouble.kind !== "busy") return sent;

    const delay = delays.shift();
    const wait = Math.max(delay ?? 0, sent.trouble.wait ?? 0);
    waited += wait;
    if (delay === undefined || waited > PATIENCE) return sent;
    const what = sent.status === 0 ? `is out of reach (${sent.text})` : `answered ${sent.status}`;
    sender.onNotice(`The model's API ${what}. Trying again in ${Math.ceil(wait / 100) / 10} s.`);
    await setTimeout(wait, undefined, { signal }).catch(() => {});
  }
}

/** After a refusal, it sends nothing unless the account has a newer credential. Status 0 is no answer at all. */
async function attempt(
  request: ModelRequest,
  { account, env }: Sender,
  signal: AbortSignal,
  refusal?: Failure,
): Promise<Sent> {
  let credential: Credential | undefined;
  let delivered = false;
  const conceal = (text: string) => (credential ? concealParts(text, credential.secret) : text);
  try {
    signal.throwIfAborted();
    const current = await account.credential(refusal?.credential);
    if ("lapsed" in current) return { kind: "lapsed", log: current.lapsed };
    credential = current;
    if (refusal && credential.secret === refusal.credential?.secret) return refusal;

    const headers = { ...request.headers, ...credential.headers };
    const answer = await post({ ...request, headers, signal, onSent: () => (delivered = true) }, env);
    if (answer.status < 300) return { kind: "reply", answer, credential };
    const text = await beginningOf(answer.body, LONGEST_ERROR);
    const reply = { status: answer.status, headers: answer.headers };
    const trouble = troubleOf(account, { ...reply, body: jsonOf(text) });
    return { kind: "failure", ...reply, text: conceal(text), trouble, credential };
  } catch (error) {
    if (signal.aborted) return { kind: "abandoned", delivered };
    const { text, trouble } = unanswered(error);
    // With no credential yet, it is the renewal of a login that got no answer.
    if (!credential && trouble.kind === "unusable") return { kind: "lapsed", log: text };
    return { kind: "failure", status: 0, headers: {}, text: conceal(text), trouble };
  }
}
