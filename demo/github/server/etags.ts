import { hash } from "node:crypto";

/**
 * Gives a successful read its ETag, and turns it into a 304 if the client has that one. As on GitHub, the tag changes
 * with each token, and covers the body alone: a full page keeps its tag when a next page appears.
 */
export function applyEtag(request: Request, { status, headers }: Response, bytes: Buffer) {
  if (request.method !== "GET" || status !== 200) return { status, headers, bytes };
  const token = Buffer.from(request.headers.get("Authorization") ?? "");
  const etag = `W/"${hash("sha1", Buffer.concat([token, bytes]))}"`;
  if (request.headers.get("If-None-Match") === etag)
    return { status: 304, headers: new Headers({ ETag: etag }), bytes: Buffer.alloc(0) };
  return { status, headers: new Headers([...headers, ["ETag", etag]]), bytes };
}
