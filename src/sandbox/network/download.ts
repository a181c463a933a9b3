import type { Dispatcher } from "undici";
import { errorMessage } from "../../text/errors.ts";
import type { EnvVars } from "../contract.ts";
import type { AllowedDestination } from "./allow-list.ts";
import { buildBasicAuth, createProxyAgent, getUpstreamProxy, pinAddresses } from "./connect.ts";

const MAX_REDIRECTS = 8;
const IDLE_TIMEOUT_MS = 60_000;

interface RequestOptions {
  env: EnvVars;
  signal: AbortSignal;
  addresses?: AllowedDestination["addresses"];
  method?: Dispatcher.HttpMethod;
  body?: Dispatcher.RequestOptions["body"];
  headers?: Record<string, string>;
}

type DownloadOptions = Pick<RequestOptions, "env" | "signal"> & { maxBytes: number };

export class TooLargeError extends Error {}

/** Streams the body of a URL. An error's message is written to follow a colon in a message for people. */
export async function* download(url: URL, { env, signal, maxBytes }: DownloadOptions) {
  let bytes = 0;
  for await (const chunk of await followRedirects(url, env, signal)) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new TooLargeError("its answer is too large");
    yield chunk;
  }
}

/** Leaves out the password and the query, which may be secret. */
export const formatUrl = (url: URL) => url.origin + url.pathname;

export function describeError(error: unknown): string {
  if (error instanceof AggregateError) return describeError(error.errors[0]);
  return error instanceof Error && /^\w+TimeoutError$/.test(error.name)
    ? "it stopped answering"
    : errorMessage(error);
}

export const isHttpUrl = (text: string) => /^https?:\/\//i.test(text) && URL.canParse(text);

export const keepsTls = (from: URL, to: URL) => ["https:", from.protocol].includes(to.protocol);

async function followRedirects(url: URL, env: EnvVars, signal: AbortSignal): Promise<AsyncIterable<Buffer>> {
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const auth = buildBasicAuth("authorization", url);
    const { statusCode, headers, body } = await sendRequest(url, { env, signal, headers: auth });
    if (statusCode === 200) return body;
    body.on("error", () => {}).destroy();
    if (statusCode < 300 || statusCode > 399 || !headers.location)
      throw new Error(`it answered ${statusCode}`);
    const next = new URL(String(headers.location), url);
    if (!keepsTls(url, next)) throw new Error("it redirects to an address that is not https");
    url = next;
  }
  throw new Error("it redirects too often");
}

/** One request, through this machine's proxy if it has one. It follows no redirect. */
export async function sendRequest(url: URL, { env, addresses, headers, ...options }: RequestOptions) {
  // Loaded here because it takes about 16 MB, and most processes never need it.
  const undici = await import("undici");
  const proxy = getUpstreamProxy(url.hostname, url.protocol === "https:", env);
  const dispatcher = proxy
    ? createProxyAgent(undici, proxy)
    : new undici.Agent({ connect: { ...pinAddresses(addresses), timeout: IDLE_TIMEOUT_MS } });
  return undici.request(url, {
    ...options,
    headers: { "user-agent": "coppice", ...headers },
    dispatcher,
    reset: true,
    headersTimeout: IDLE_TIMEOUT_MS,
    bodyTimeout: IDLE_TIMEOUT_MS,
  });
}
