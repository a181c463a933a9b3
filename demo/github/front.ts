import type { Http2Bindings, HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { api } from "./api.ts";
import { attachmentPath, serveAttachment } from "./attachments.ts";
import { identify } from "./credentials.ts";
import { gitPath, serveGit } from "./git-http.ts";
import { logPath, serveLog } from "./job-logs.ts";
import type { Site } from "./model.ts";
import { Refusal } from "./refusal.ts";

export interface Call {
  method: string;
  /** As it was sent: still percent-encoded, and without the query. */
  path: string;
  actor: string | null;
}

export interface Exchange extends Call {
  query: Record<string, string>;
  requestBody: unknown;
  status: number;
  responseBody: unknown;
}

export type Interceptor = (call: Call, next: () => Promise<Response>) => Response | Promise<Response>;

/** JSON where it parses, else the text itself. */
function parse(text: string): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return text;
  }
}

/** Takes every request: names its caller, lets interceptors step in, and records what the API was asked. */
export function createFront(site: Site) {
  const exchanges: Exchange[] = [];
  const interceptors = new Set<Interceptor>();

  /** Bodies go by Node's own streams, which cost a fraction of those of a `Request` and a `Response`. */
  async function answer(this: void, request: Request, { incoming, outgoing }: HttpBindings | Http2Bindings) {
    const { pathname: path, searchParams } = new URL(request.url);
    if (path.startsWith(logPath)) return serveLog(site, path);
    const input = Buffer.concat(await incoming.toArray());
    const identifyCaller = () => identify(site, request.headers.get("Authorization"));
    const claimed = identifyCaller();
    const actor = claimed instanceof Refusal ? null : (claimed?.user.login ?? null);
    const call = { method: request.method, path, actor };
    const isGit = gitPath.test(path);
    const isAttachment = attachmentPath.test(path);
    const body = isGit ? undefined : parse(input.toString());

    async function through([first, ...rest]: Interceptor[]): Promise<Response> {
      if (first) return first(call, () => through(rest));
      // Asked again, since a token can expire while an interceptor holds the request.
      const caller = identifyCaller();
      if (isGit) return serveGit(site, caller, request, input);
      if (caller instanceof Refusal) return caller.reply();
      if (isAttachment) return serveAttachment(site, caller, new URL(request.url));
      return api.fetch(request, { site, caller, body });
    }

    const response = await through([...interceptors]);
    const { status, headers } = response;
    const bytes = Buffer.from(await response.arrayBuffer());
    outgoing.statusCode = status;
    for (const [name, value] of headers) outgoing.setHeader(name, value);
    outgoing.end(bytes);
    if (isGit || isAttachment) return RESPONSE_ALREADY_SENT;
    const text = bytes.toString();
    const responseBody = headers.get("Content-Type")?.includes("json") ? parse(text) : text || undefined;
    exchanges.push({
      ...call,
      query: Object.fromEntries(searchParams),
      requestBody: body,
      status,
      responseBody,
    });
    return RESPONSE_ALREADY_SENT;
  }

  function intercept(this: void, interceptor: Interceptor) {
    interceptors.add(interceptor);
    return () => void interceptors.delete(interceptor);
  }

  return { answer, exchanges, intercept };
}
