import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { z } from "zod";
import { tryParseJson } from "../lines.ts";
import { type Account, MODEL_APIS } from "./account.ts";
import { toVertexRequest } from "./vertex.ts";

/** A harness's request, ready to forward except for the credential. */
export interface ModelRequest {
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
  model: string;
  paid: boolean;
  /** Without tools it is a side request, such as for a title or a summary. */
  hasTools: boolean;
}

const MAX_REQUEST_MB = 32;

/** Headers that describe one connection, or how the body was sent over it. */
export const HOP_BY_HOP_HEADERS =
  /^(host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|proxy-.*|content-(length|encoding))$/;
/** Headers that choose who pays, change the method, or could remove the usage from a reply. */
const OPERATOR_HEADERS =
  /^(authorization|cookie|(x-|x-goog-)?api-key|openai-(organization|project)|chatgpt-account-id|x-goog-(user-project|fieldmask)|x-codex-exclude.*|x-(http-)?method.*)$/;

const bodySchema = z.record(z.string(), z.unknown());
const modelSchema = z.string().regex(/^[\w.:/@~+[\]-]{1,200}$/);

export function hasToken({ headers, url = "" }: IncomingMessage, token: string): boolean {
  const inQuery = new URLSearchParams(url.split("?")[1]).get("key");
  const bearer = headers.authorization?.replace(/^Bearer /i, "");
  return [bearer, headers["x-api-key"], headers["x-goog-api-key"], inQuery].includes(token);
}

export async function readRequest(
  incoming: IncomingMessage,
  account: Account,
): Promise<ModelRequest | { status: number; message: string }> {
  const api = MODEL_APIS[account.api];
  const refusal = (status: number, text: string) => ({ status, message: `Coppice's model proxy ${text}.` });
  const [path = "", search] = (incoming.url ?? "").split("?");
  const paid = api.paidPaths.test(path);
  if (incoming.method !== "POST" || !(paid || api.freePaths.test(path))) {
    return refusal(404, "passes only requests for a model's reply, and for a count of tokens");
  }
  if ((incoming.headers["content-encoding"] ?? "identity") !== "identity") {
    return refusal(415, "cannot meter a compressed request");
  }
  const bytes = await readBody(incoming);
  if (!bytes) return refusal(413, `takes no request of more than ${MAX_REQUEST_MB} MB`);
  const body = bodySchema.safeParse(tryParseJson(bytes.toString())).data;
  const model = body && modelSchema.safeParse(api.getModel(path, body)).data;
  if (!body || !model) return refusal(400, "takes only a JSON object, for a model that is named");
  const prepared = api.prepare?.(path, body);
  if (prepared && "refusal" in prepared)
    return refusal(400, `cannot meter this request: ${prepared.refusal}`);

  const changed = prepared && { ...body, ...prepared.set };
  const vertex = account.protocol === "vertex" ? toVertexRequest(changed ?? body, model, paid) : undefined;
  const sent = vertex?.body ?? changed;
  const url = new URL(account.url);
  url.pathname = url.pathname.replace(/\/$/, "") + (vertex?.path ?? path.slice(api.prefix.length));
  for (const [name, value] of new URLSearchParams(vertex ? "" : search)) {
    if (api.queryParameters.includes(name)) url.searchParams.set(name, value);
  }
  const headers = Object.entries(incoming.headers).filter(
    ([name]) => !HOP_BY_HOP_HEADERS.test(name) && !OPERATOR_HEADERS.test(name),
  );
  return {
    url,
    headers: { ...Object.fromEntries(headers), "content-type": "application/json" },
    body: sent ? Buffer.from(JSON.stringify(sent)) : bytes,
    model,
    paid,
    hasTools: Array.isArray(body.tools) && body.tools.length > 0,
  };
}

/** Undefined if it is too large. It is still read to the end, because a client reads no answer while it is sending. */
async function readBody(incoming: AsyncIterable<Buffer>): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let remaining = MAX_REQUEST_MB * 2 ** 20;
  for await (const chunk of incoming) {
    remaining -= chunk.length;
    if (remaining >= 0) chunks.push(chunk);
  }
  return remaining >= 0 ? Buffer.concat(chunks) : undefined;
}
