import type { IncomingHttpHeaders } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { EnvVars } from "../../sandbox/contract.ts";
import { tryParseJson } from "../lines.ts";
import { type Account, type Credential, MODEL_APIS } from "./account.ts";
import type { Bill } from "./bill.ts";
import {
  classifyChunk,
  classifyConnectionError,
  classifyReply,
  isRequestSpecific,
  type RequestProblem,
} from "./classify.ts";
import { describeRetry } from "./failures.ts";
import { readOpening } from "./opening.ts";
import { post, type PostResponse, readStart } from "./post.ts";
import { redactParts } from "./redact.ts";
import { readChunks, type ReplyChunk } from "./reply.ts";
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

/** A try that cost nothing, and of which the harness has seen nothing. `text` holds no secret. */
export interface FailedRequest extends RequestProblem {
  kind: "failure";
  headers: IncomingHttpHeaders;
  text: string;
  credential?: Credential;
}

/** `chunks` reads the body of `answer`. */
export interface Reply {
  kind: "reply";
  answer: PostResponse;
  chunks: AsyncIterable<ReplyChunk>;
  credential: Credential;
}

type SendResult =
  | Reply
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
    settings.onNotice(describeRetry(sent, wait));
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
  try {
    signal.throwIfAborted();
    const current = await account.getCredential(refusal?.credential);
    if ("expired" in current) return { kind: "expired", log: current.expired };
    credential = current;
    if (refusal && credential.secret === refusal.credential?.secret) return refusal;

    const headers = { ...request.headers, ...credential.headers };
    const answer = await post({ ...request, headers, signal, onData, onSent: () => (delivered = true) }, env);
    if (answer.status < 300) return await openReply(answer, account, credential, signal);
    const { status } = answer;
    const text = await readStart(answer.body, MAX_ERROR_LENGTH);
    const reply = { status, headers: answer.headers, body: tryParseJson(text) };
    const problem = classifyReply(account, reply, { status, text }, credential.secret);
    const redacted = redactParts(text, credential.secret);
    return { kind: "failure", ...problem, headers: answer.headers, text: redacted, credential };
  } catch (thrown) {
    if (signal.aborted) return { kind: "abandoned", delivered };
    const problem = classifyConnectionError(thrown, credential?.secret);
    // With no credential yet, the request that failed was the renewal of a login.
    if (!credential && problem.error.kind === "unusable") return { kind: "expired", log: problem.log };
    return { kind: "failure", ...problem, headers: {}, text: problem.log };
  }
}

/** Throws if the reply is cut off before any output. */
async function openReply(
  answer: PostResponse,
  account: Account,
  credential: Credential,
  signal: AbortSignal,
): Promise<Reply | FailedRequest> {
  const { chunks, rejection, thrown } = await readOpening(readChunks(answer.body, MODEL_APIS[account.api]));
  if (thrown && !signal.aborted) throw thrown;
  const problem = rejection && classifyChunk(account, answer, rejection, credential.secret);
  // A harness knows some errors only inside a stream, such as the full context that makes it compact.
  if (!problem || isRequestSpecific(problem.error)) return { kind: "reply", answer, chunks, credential };
  answer.body.destroy();
  return { kind: "failure", ...problem, headers: {}, text: problem.log, credential };
}
