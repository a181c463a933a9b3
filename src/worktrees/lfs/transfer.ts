import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { z } from "zod";
import { sendRequest } from "../../sandbox/network/download.ts";
import type { Remote } from "../contract.ts";
import { RefusedError, requireAllowed } from "../extras/addresses.ts";
import { RemoteError, withAuthorization } from "../git/network.ts";
import type { LfsObject } from "./pointers.ts";

const MEDIA_TYPE = "application/vnd.git-lfs+json";
const BATCH_SIZE = 100;
const CONCURRENCY = 4;
const MAX_REDIRECTS = 3;
const MAX_REPLY_LENGTH = 2 ** 22;
const TIMEOUT_MS = 30 * 60_000;

const actionSchema = z.object({
  href: z.url({ protocol: /^https?$/ }),
  header: z.record(z.string(), z.string()).nullish(),
});
const replySchema = z.object({
  objects: z.array(
    z.object({
      oid: z.string(),
      error: z.object({ message: z.string() }).nullish(),
      actions: z
        .object({ download: actionSchema, upload: actionSchema, verify: actionSchema })
        .partial()
        .nullish(),
    }),
  ),
});
type Action = z.output<typeof actionSchema>;
type Answer = z.output<typeof replySchema>["objects"][number];

/** `url` is that of the LFS API. With `allow`, the server is not GitHub, so every address that it names is checked. */
export interface LfsServer extends Remote {
  allow?: string[];
  signal?: AbortSignal;
}

export const toLfsUrl = (repository: string) => `${repository.replace(/(\.git)?\/*$/, "")}.git/info/lfs`;

async function send(
  server: LfsServer,
  method: "GET" | "POST" | "PUT",
  { href, header }: Action,
  body?: Readable | string,
) {
  const url = new URL(href);
  const addresses = server.allow && (await requireAllowed(url, server.allow)).addresses;
  const signal = server.signal ?? AbortSignal.timeout(TIMEOUT_MS);
  return sendRequest(url, { env: process.env, addresses, signal, method, headers: header ?? {}, body });
}

async function readText(body: AsyncIterable<Buffer>): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of body)
    if ((bytes = Buffer.concat([bytes, chunk])).length > MAX_REPLY_LENGTH) break;
  return bytes.toString();
}

async function requireSuccess({ statusCode: status, body }: Dispatcher.ResponseData): Promise<Readable> {
  if (status < 300) return body;
  const message = /"message": ?"([^"]{1,300})/.exec(await readText(body))?.[1];
  const why = `the LFS server answered ${status}${message ? ` (${message})` : ""}`;
  const isTransient = [401, 408, 429].includes(status) || status >= 500;
  throw isTransient
    ? new RemoteError(why, status === 401 ? status : undefined)
    : new RefusedError(why, status);
}

async function post(server: LfsServer, action: Action, body: unknown): Promise<string> {
  const header = { accept: MEDIA_TYPE, "content-type": MEDIA_TYPE, ...action.header };
  const reply = await send(server, "POST", { ...action, header }, JSON.stringify(body));
  return readText(await requireSuccess(reply));
}

/** The token goes with the batch request alone. Each transfer has only the headers that the server gave for it. */
async function transfer<T extends LfsObject>(
  server: LfsServer,
  operation: "download" | "upload",
  objects: T[],
  each: (object: T, answer: Answer | undefined) => Promise<void>,
): Promise<void> {
  const waiting = [...new Map(objects.map((object) => [object.oid, object])).values()];
  while (waiting.length > 0) {
    const batch = waiting.splice(0, BATCH_SIZE);
    const reply = await withAuthorization(server, (authorization) =>
      post(
        server,
        { href: `${server.url}/objects/batch`, header: authorization ? { authorization } : {} },
        { operation, transfers: ["basic"], objects: batch.map(({ oid, size }) => ({ oid, size })) },
      ),
    );
    const answers = replySchema.parse(JSON.parse(reply)).objects;
    while (batch.length > 0) {
      const answerTo = (object: T) => answers.find(({ oid }) => oid === object.oid);
      await Promise.all(batch.splice(0, CONCURRENCY).map((object) => each(object, answerTo(object))));
    }
  }
}

async function get(server: LfsServer, action: Action, redirects = 0): Promise<Readable> {
  const reply = await send(server, "GET", action);
  const { location } = reply.headers;
  if (typeof location !== "string" || redirects === MAX_REDIRECTS) return requireSuccess(reply);
  await reply.body.dump();
  return get(server, { href: new URL(location, action.href).href }, redirects + 1);
}

/** Returns the reason for each object that failed, by oid. `keep` stores the content, and says whether it was right. */
export async function download(
  server: LfsServer,
  objects: LfsObject[],
  keep: (object: LfsObject, content: Readable) => Promise<boolean>,
): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  await transfer(server, "download", objects, async (object, answer) => {
    const action = answer?.actions?.download;
    if (!action) {
      const reason = answer?.error?.message.slice(0, 300) ?? "no reason";
      failures.set(object.oid, `the LFS server does not give it (${reason})`);
    } else if (!(await keep(object, await get(server, action)))) {
      failures.set(object.oid, "what the LFS server sent does not match the pointer");
    }
  });
  return failures;
}

/** An object that the server has already comes back with no action. */
export function upload<T extends LfsObject>(server: LfsServer, objects: T[], read: (object: T) => Readable) {
  return transfer(server, "upload", objects, async (object, answer) => {
    const { oid, size } = object;
    if (!answer || answer.error)
      throw new RefusedError(
        `the LFS server does not take ${oid} (${answer?.error?.message ?? "no reason"})`,
      );
    const { upload: put, verify } = answer.actions ?? {};
    if (!put) return;
    const header = {
      "content-type": "application/octet-stream",
      "content-length": String(size),
      ...put.header,
    };
    await readText(await requireSuccess(await send(server, "PUT", { href: put.href, header }, read(object))));
    if (verify) await post(server, verify, { oid, size });
  });
}
