import type { IncomingHttpHeaders } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { EnvVars } from "../../sandbox/contract.ts";
import { tryParseJson } from "../lines.ts";
import type { Account, Credential } from "./account.ts";
import type { ApiError } from "./apis/api.ts";
import type { Bill } from "./bill.ts";
import { classifyConnectionError, classifyReply } from "./failures.ts";
import { post, type PostResponse, readStart } from "./post.ts";
import { redactParts } from "./redact.ts";
import type { ModelRequest } from "./request.ts";

export const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000, 15_000];
/** For all waits of one request, whatever the provider asks. A run that must wait longer frees its worker. */
const MAX_TOTAL_WAIT_MS = 35_000;
const MAX_ERROR_LENGTH = 2 ** 16;

export interface SendSettings {
  account: Account;
  env: EnvVars;
  delays: number[];
  onNotice(this: void, text: string): void;
  /** Called whenever the provider sends anything. */
  onData?(this: void): void;
}

/** `text` holds no secret. */
export interface FailedRequest {
  kind: "failure";
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  error: ApiError;
  credential?: Credential;
}

type SendResult =
  | { kind: "reply"; answer: PostResponse; credential: Credential }
  | FailedRequest
  | { kind: "expired"; log: string }
  /** The harness hung up. If the request had been `delivered`, the provider may charge for it. */
  | { kind: "abandoned"; delivered: boolean };

/** Sends a request until there is a reply, or an error that a retry cannot fix. */
export async function sendWithRetry(
  request: ModelRequest,
  bill: Bill,
  settings: SendSettings,
  signal: AbortSignal,
): Promise<SendResult> {
  async function sendBilled(refusal?: FailedRequest): Promise<SendResult> {
    await bill.reserve();
    const sent = await sendOnce(request, settings, signal, refusal);
    const costs = sent.kind === "reply" || (sent.kind === "abandoned" && sent.delivered);
    if (!costs) await bill.cancel();
    return sent;
  }
  const delays = request.paid ? [...settings.delays] : [];
  let waited = 0;
  let renewed = false;
  for (;;) {
    let sent = await sendBilled();
    if (sent.kind === "failure" && sent.status === 401 && !renewed) {
      renewed = true;
      sent = await sendBilled(sent);
    }
    if (sent.kind !== "failure" || sent.error.kind !== "busy") return sent;

    const delay = delays.shift();
    const wait = Math.max(delay ?? 0, sent.error.wait ?? 0);
    waited += wait;
    if (delay === undefined || waited > MAX_TOTAL_WAIT_MS) return sent;
    const what = sent.status === 0 ? `is out of reach (${sent.text})` : `answered ${sent.status}`;
    settings.onNotice(`The model's API ${what}. Trying again in ${Math.ceil(wait / 100) / 10} s.`);
    await setTimeout(wait, undefined, { signal }).catch(() => {});
  }
}

/** After a refusal, it sends again only if the account has a newer credential. Status 0 means no answer. */
async function sendOnce(
  request: ModelRequest,
  { account, env, onData }: SendSettings,
  signal: AbortSignal,
  refusal?: FailedRequest,
): Promise<SendResult> {
  let credential: Credential | undefined;
  let delivered = false;
  const redact = (text: string) => (credential ? redactParts(text, credential.secret) : text);
  try {
    signal.throwIfAborted();
    const current = await account.getCredential(refusal?.credential);
    if ("expired" in current) return { kind: "expired", log: current.expired };
    credential = current;
    if (refusal && credential.secret === refusal.credential?.secret) return refusal;

    const headers = { ...request.headers, ...credential.headers };
    const answer = await post({ ...request, headers, signal, onData, onSent: () => (delivered = true) }, env);
    if (answer.status < 300) return { kind: "reply", answer, credential };
    const text = await readStart(answer.body, MAX_ERROR_LENGTH);
    const reply = { status: answer.status, headers: answer.headers };
    const error = classifyReply(account, { ...reply, body: tryParseJson(text) });
    return { kind: "failure", ...reply, text: redact(text), error, credential };
  } catch (thrown) {
    if (signal.aborted) return { kind: "abandoned", delivered };
    const { text, error } = classifyConnectionError(thrown);
    // With no credential yet, the request that failed was the renewal of a login.
    if (!credential && error.kind === "unusable") return { kind: "expired", log: text };
    return { kind: "failure", status: 0, headers: {}, text: redact(text), error };
  }
}
