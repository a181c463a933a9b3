import { LRUCache } from "lru-cache";

const MAX_BYTES = 16 * 2 ** 20;
const MAX_REPLY_BYTES = 2 * 2 ** 20;
/** What is polled is read more often than this. */
const UNUSED_MS = 20 * 60_000;
const DEFAULT_PAGE_SIZE = 30;

interface Reply {
  etag: string;
  headers: Headers;
  text: string;
}

/** A full last page keeps its ETag when a next page appears, so a 304 would hide that page. */
function isFullLastPage(url: string, { headers, text }: Reply): boolean {
  if (!text.startsWith("[") || headers.get("link")?.includes('rel="next"')) return false;
  const items: unknown[] = JSON.parse(text);
  return items.length >= Number(new URL(url).searchParams.get("per_page") ?? DEFAULT_PAGE_SIZE);
}

const toResponse = (url: string, { headers, text }: Reply) =>
  Object.defineProperty(new Response(text, { headers }), "url", { value: url });

/**
 * A `fetch` that repeats a read with the ETag of its last reply. GitHub answers 304 if nothing has changed, which costs
 * none of the hourly quota. Each read still goes to GitHub, so no reply is stale.
 */
export function createConditionalFetch() {
  const replies = new LRUCache<string, Reply>({
    maxSize: MAX_BYTES,
    maxEntrySize: MAX_REPLY_BYTES,
    sizeCalculation: ({ text }, key) => key.length + text.length,
    ttl: UNUSED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  return async (url: string, request: RequestInit): Promise<Response> => {
    if (request.method !== "GET") return fetch(url, request);
    const headers = new Headers(request.headers);
    // An ETag holds for one token and one format.
    const key = [url, headers.get("accept"), headers.get("authorization")].join(" ");
    const known = replies.get(key);
    if (known) headers.set("if-none-match", known.etag);
    const response = await fetch(url, { ...request, headers });
    if (known && response.status === 304) return toResponse(url, known);

    const etag = response.headers.get("etag");
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    if (response.status !== 200 || response.redirected || !etag || !isJson) return response;
    const reply = { etag, headers: response.headers, text: await response.text() };
    if (isFullLastPage(url, reply)) replies.delete(key);
    else replies.set(key, reply);
    return toResponse(url, reply);
  };
}
