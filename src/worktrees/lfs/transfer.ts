import http, { type IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { connectDirectly, connectTo, startTls } from "../../sandbox/network/connect.ts";
import type { Remote } from "../contract.ts";
import { RefusedError, requireAllowed } from "../extras/addresses.ts";
import { fetchAuthorization } from "../git/network.ts";
import type { LfsObject } from "./pointers.ts";

const MEDIA_TYPE = "application/vnd.git-lfs+json";
const BATCH_SIZE = 100;
const CONCURRENCY = 4;
const MAX_REDIRECTS = 3;
const MAX_REPLY_LENGTH = 2 ** 22;
const IDLE_TIMEOUT_MS = 60_000;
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

/** `url` is that of the LFS API. With `allow`, the server is not GitHub, and so every address that it names is judged. */
export interface LfsServer extends Remote {
  allow?: string[];
}

export const toLfsUrl = (repository: string) => `${repository.replace(/(\.git)?\/*$/, "")}.git/info/lfs`;

async function send(
  server: LfsServer,
  method: string,
  action: Action,
  body?: Readable,
): Promise<IncomingMessage> {
  const url = new URL(action.href);
  const secure = url.protocol === "https:";
  const host = url.hostname;
  const permit = server.allow
    ? await requireAllowed(url, server.allow)
    : { host, port: Number(url.port || (secure ? 443 : 80)) };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const plain = await (secure ? connectTo(permit, process.env, signal) : connectDirectly(permit, signal));
  const socket = secure ? startTls(plain, host) : plain;
  socket.setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy(new Error(`${host} was silent for a minute`)));
  const headers = { host: url.host, "user-agent": "coppice", ...action.header };
  const request = http.request({
    method,
    path: url.pathname + url.search,
    headers,
    signal,
    createConnection: () => socket,
  });
  return new Promise((resolve, reject) => {
    request.on("response", resolve).on("error", reject);
    pipeline(body ?? Readable.from([]), request).catch(reject);
  });
}

async function readText(reply: IncomingMessage): Promise<string> {
  let text = "";
  for await (const chunk of reply.setEncoding("utf8"))
    if ((text += String(chunk)).length > MAX_REPLY_LENGTH) break;
  return text;
}

async function requireSuccess(reply: IncomingMessage): Promise<IncomingMessage> {
  const status = reply.statusCode ?? 0;
  if (status < 300) return reply;
  const said = /"message": ?"([^"]{1,300})/.exec(await readText(reply))?.[1];
  const why = `the LFS server answered ${status}${said ? ` (${said})` : ""}`;
  const passes = [401, 408, 429].includes(status) || status >= 500;
  throw passes ? Object.assign(new Error(why), status === 401 && { status }) : new RefusedError(why);
}

async function post(server: LfsServer, { href, header }: Action, body: unknown): Promise<string> {
  const json = Buffer.from(JSON.stringify(body));
  const headers = {
    accept: MEDIA_TYPE,
    "content-type": MEDIA_TYPE,
    "content-length": String(json.length),
    ...header,
  };
  return readText(
    await requireSuccess(await send(server, "POST", { href, header: headers }, Readable.from([json]))),
  );
}

/** The token goes with the batch request alone. Each transfer has only the headers that the server gave for it. */
async function transfer<Some extends LfsObject>(
  server: LfsServer,
  operation: "download" | "upload",
  objects: Some[],
  each: (object: Some, answer: Answer | undefined) => Promise<void>,
): Promise<void> {
  const waiting = [...new Map(objects.map((object) => [object.oid, object])).values()];
  while (waiting.length > 0) {
    const batch = waiting.splice(0, BATCH_SIZE);
    const credentials = await fetchAuthorization(server);
    const reply = await post(
      server,
      { href: `${server.url}/objects/batch`, header: credentials ? { authorization: credentials } : {} },
      { operation, transfers: ["basic"], objects: batch.map(({ oid, size }) => ({ oid, size })) },
    );
    const answers = replySchema.parse(JSON.parse(reply)).objects;
    while (batch.length > 0) {
      const answerTo = (object: Some) => answers.find(({ oid }) => oid === object.oid);
      await Promise.all(batch.splice(0, CONCURRENCY).map((object) => each(object, answerTo(object))));
    }
  }
}

async function get(server: LfsServer, action: Action, redirects = 0): Promise<IncomingMessage> {
  const reply = await send(server, "GET", action);
  const { location } = reply.headers;
  if (!location || redirects === MAX_REDIRECTS) return requireSuccess(reply);
  reply.destroy();
  return get(server, { href: new URL(location, action.href).href }, redirects + 1);
}

/** Gives why, for each object that could not be had. `keep` says whether the content is right. */
export async function download(
  server: LfsServer,
  objects: LfsObject[],
  keep: (object: LfsObject, content: Readable) => Promise<boolean>,
): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  await transfer(server, "download", objects, async (object, answer) => {
    const action = answer?.actions?.download;
    if (!action) {
      failures.set(
        object.oid,
        `the LFS server does not give it (${answer?.error?.message.slice(0, 300) ?? "no reason"})`,
      );
    } else if (!(await keep(object, await get(server, action)))) {
      failures.set(object.oid, "what the LFS server sent does not match the pointer");
    }
  });
  return failures;
}

/** An object that the server has already comes back with no action. */
export function upload<Some extends LfsObject>(
  server: LfsServer,
  objects: Some[],
  read: (object: Some) => Readable,
) {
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
