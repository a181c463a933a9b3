import { createHash, createHmac } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { canSee, mayTransfer } from "../rules/access.ts";
import { findRepo, type Caller, type Repo, type GitHubState } from "../state/state.ts";
import { ApiError } from "../api-error.ts";

export const lfsPath =
  /^\/(?:([^/]+\/[^/]+?)(?:\.git)?\/info\/lfs\/(.+)|lfs-storage\/(\d+)\/([0-9a-f]{64}))$/;

const MEDIA = "application/vnd.git-lfs+json";
const MAX_OBJECTS = 100;
const MAX_OBJECT_BYTES = 2 ** 31;

const objectSchema = z.object({ oid: z.string().regex(/^[0-9a-f]{64}$/), size: z.int().min(0) });
const batchSchema = z.object({ operation: z.enum(["download", "upload"]), objects: z.array(objectSchema) });

const json = (status: number, body: unknown, headers = {}) =>
  new Response(JSON.stringify(body), { status, headers: { "Content-Type": MEDIA, ...headers } });
const refuse = (status: number, message: string) =>
  json(status, { message }, status === 401 ? { "LFS-Authenticate": 'Basic realm="GitHub"' } : {});

/** A repository and its forks share their objects. */
const getRoot = (repo: Repo): Repo => (repo.parent ? getRoot(repo.parent) : repo);
const getObjectPath = (repo: Repo, oid: string) => join(getRoot(repo).gitDir, "lfs", oid);

const sign = (repo: Repo, method: string, oid: string) =>
  createHmac("sha256", repo.gitDir).update(`${method} ${oid}`).digest("hex");

function parsed<Value>(schema: z.ZodType<Value>, body: Buffer): Value | undefined {
  try {
    return schema.parse(JSON.parse(body.toString()));
  } catch {
    return undefined;
  }
}

function buildObjectReply(repo: Repo, operation: string, { oid, size }: z.output<typeof objectSchema>) {
  const action = (method: string) => ({
    href: `${repo.github.url}/lfs-storage/${repo.id}/${oid}?signature=${sign(repo, method, oid)}`,
    expires_in: 3600,
  });
  const stored = existsSync(getObjectPath(repo, oid));
  if (operation === "download") {
    return stored
      ? { oid, size, authenticated: true, actions: { download: action("GET") } }
      : { oid, size, error: { code: 404, message: "Object does not exist on the server" } };
  }
  if (size > MAX_OBJECT_BYTES)
    return {
      oid,
      size,
      error: { code: 422, message: `Size must be less than or equal to ${MAX_OBJECT_BYTES}` },
    };
  if (stored) return { oid, size };
  const verify = {
    ...action("POST"),
    header: { Authorization: `RemoteAuth ${sign(repo, "verify", oid)}` },
  };
  return { oid, size, authenticated: true, actions: { upload: action("PUT"), verify } };
}

/** As on GitHub, objects are served from signed URLs, and a request that also sends a token is refused. */
function serveStorage(repo: Repo | undefined, oid: string, request: Request, body: Buffer): Response {
  const { method, headers } = request;
  if (!repo || new URL(request.url).searchParams.get("signature") !== sign(repo, method, oid))
    return refuse(403, "The signature does not match");
  const file = getObjectPath(repo, oid);
  if (method === "POST") {
    if (headers.get("Authorization") !== `RemoteAuth ${sign(repo, "verify", oid)}`)
      return refuse(403, "Bad credentials");
    const stored = existsSync(file) && statSync(file).size === parsed(objectSchema, body)?.size;
    return stored ? json(200, {}) : refuse(404, "Object does not exist on the server");
  }
  if (headers.has("Authorization")) return refuse(400, "Only one way of signing in is allowed");
  if (method === "GET") return new Response(readFileSync(file));
  if (createHash("sha256").update(body).digest("hex") !== oid)
    return refuse(400, "The content does not match");
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(file, body);
  return new Response(null);
}

/** The batch API of Git LFS, with its basic transfer. */
export function serveLfs(
  github: GitHubState,
  caller: Caller | ApiError | undefined,
  request: Request,
  body: Buffer,
) {
  const [, name = "", route, id, oid] = lfsPath.exec(new URL(request.url).pathname) ?? [];
  if (oid)
    return serveStorage(
      github.repos.find((repo) => repo.id === Number(id)),
      oid,
      request,
      body,
    );
  if (route !== "objects/batch" || request.method !== "POST") return refuse(404, "Not Found");
  if (!request.headers.get("Accept")?.includes(MEDIA)) return refuse(406, "Not Acceptable");
  const batch = parsed(batchSchema, body);
  if (!batch) return refuse(422, "Validation Failed");

  const repo = findRepo(github, name);
  const uploads = batch.operation === "upload";
  if (caller instanceof ApiError || caller?.app) return refuse(401, "Bad credentials");
  if (!caller && (uploads || !repo || repo.private)) return refuse(401, "Requires authentication");
  if (!repo || !canSee(repo, caller)) return refuse(404, "Not Found");
  if (caller && !mayTransfer(repo, caller, uploads)) return refuse(403, "Access denied");
  if (uploads && repo.archived) return refuse(403, "This repository was archived so it is read-only.");
  if (batch.objects.length > MAX_OBJECTS) return refuse(413, `More than ${MAX_OBJECTS} objects specified.`);
  return json(200, {
    objects: batch.objects.map((object) => buildObjectReply(repo, batch.operation, object)),
  });
}
