import { spawn } from "node:child_process";
import { buffer } from "node:stream/consumers";
import { canSee, canWrite, includes } from "./access.ts";
import { branchOf, refMoved, type Move } from "./acts/refs.ts";
import { git, gitEnvironment, isAncestor, noCommit, refsOf, runGit } from "./git.ts";
import { findRepo, fullName, type Caller, type Repo, type Site } from "./model.ts";
import { objection, queueRuleOf } from "./protection.ts";
import { Refusal } from "./refusal.ts";

export const gitPath = /^\/([^/]+\/[^/]+?)(?:\.git)?(\/(?:info\/refs|git-upload-pack|git-receive-pack))$/;

const plain = (status: number, message: string, headers = {}) =>
  new Response(`${message}\n`, { status, headers: { "Content-Type": "text/plain", ...headers } });

const challenge = () =>
  plain(401, "Invalid username or token.", { "WWW-Authenticate": 'Basic realm="GitHub"' });

export async function serveGit(
  site: Site,
  caller: Caller | Refusal | undefined,
  request: Request,
  input: Buffer,
) {
  const { pathname, search } = new URL(request.url);
  const [, name = "", action = ""] = gitPath.exec(pathname) ?? [];
  const pushing = `${action}${search}`.includes("git-receive-pack");
  const repo = findRepo(site, name);
  if (caller instanceof Refusal || caller?.app) return challenge();
  if (!caller && (pushing || !repo || repo.private)) return challenge();
  if (!repo || !canSee(repo, caller)) return plain(404, "Repository not found.");
  const mayFetch = !repo.private || !caller?.grant || includes(caller.grant.permissions.contents, "read");
  if (caller && !(pushing ? canWrite(repo, caller, "contents", "write") : mayFetch)) {
    return plain(403, `Permission to ${fullName(repo)}.git denied to ${caller.user.login}.`);
  }

  const env = {
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROJECT_ROOT: repo.gitDir,
    PATH_INFO: action,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_LENGTH: String(input.length),
    CONTENT_TYPE: request.headers.get("Content-Type") ?? "",
    HTTP_CONTENT_ENCODING: request.headers.get("Content-Encoding") ?? "",
    HTTP_GIT_PROTOCOL: request.headers.get("Git-Protocol") ?? "",
  };
  if (caller && action === "/git-receive-pack") return receive(repo, caller, input, env);

  const backend = spawn("git", ["http-backend"], {
    cwd: site.directory,
    env: { ...gitEnvironment(repo), ...env },
    stdio: ["pipe", "pipe", "ignore"],
  });
  // A backend that fails early says so in its output; the broken pipe adds nothing.
  backend.on("error", (error) => backend.stdout.destroy(error));
  backend.stdin.on("error", () => {}).end(input);
  return fromCgi(await buffer(backend.stdout));
}

function fromCgi(output: Buffer) {
  const end = output.indexOf("\r\n\r\n");
  const headers = new Headers();
  for (const [, name = "", value = ""] of output.toString("utf8", 0, end).matchAll(/^(.+?): (.*)$/gm)) {
    headers.set(name, value);
  }
  const status = end < 0 ? 500 : Number.parseInt(headers.get("Status") ?? "200");
  return new Response(new Uint8Array(output.subarray(end + 4)), { status, headers });
}

function receive(repo: Repo, caller: Caller, input: Buffer, env: Record<string, string>) {
  const { moves, pack } = parsePush(input);
  if (caller.grant || repo.protections.size > 0 || repo.queueRules.length > 0) {
    // The rules are about the commits, so those must be readable before any ref moves.
    if (pack.length > 0) runGit(repo, ["unpack-objects", "-q"], { input: pack });
    const reason = moves.map((move) => reasonToRefuse(repo, caller, move)).find(Boolean);
    if (reason) return refusePush(moves, reason);
  }
  const old = refsOf(repo, "");
  const { stdout } = runGit(repo, ["http-backend"], { input, env });
  const now = refsOf(repo, "");
  for (const move of moves) if (old.get(move.ref) !== now.get(move.ref)) refMoved(repo, caller.user, move);
  return fromCgi(stdout);
}

/** A push is a list of lines that each begin with their length, then `0000`, then a pack. */
function parsePush(input: Buffer) {
  const moves: Move[] = [];
  let offset = 0;
  for (
    let size;
    (size = Number.parseInt(input.toString("ascii", offset, offset + 4), 16)) > 0;
    offset += size
  ) {
    const [line = ""] = input.toString("utf8", offset + 4, offset + size).split("\0");
    const [, before, after, ref] = /^([0-9a-f]{40}) ([0-9a-f]{40}) (\S+)/.exec(line) ?? [];
    if (before && after && ref) moves.push({ ref, before, after });
  }
  return { moves, pack: input.subarray(offset + 4) };
}

function reasonToRefuse(repo: Repo, { user, grant }: Caller, { ref, before, after }: Move) {
  const branch = branchOf(ref);
  if (branch && queueRuleOf(repo, branch)) return "push declined due to repository rule violations";
  // The branch of a queued pull request is locked.
  if (repo.queue.some(({ pull }) => pull.head.repo === repo && pull.head.ref === branch)) {
    return "protected branch hook declined";
  }
  if (branch && repo.protections.has(branch)) {
    if (!isAncestor(repo, before, after) || objection(repo, branch, after, user))
      return "protected branch hook declined";
  }
  if (!grant || after === noCommit) return undefined;
  const unseen = [after, "--not", "--branches", "--", ".github/workflows"];
  const [file] = git(repo, ["log", "--format=", "--name-only", "-c", ...unseen])
    .trim()
    .split("\n");
  if (!file) return undefined;
  return `refusing to allow a GitHub App to create or update workflow \`${file}\` without \`workflows\` permission`;
}

/** GitHub gives its reason as the ref's status, which a hook cannot do: a hook can only print. */
function refusePush(moves: Move[], reason: string) {
  const packet = (text: string) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, "0")}${text}`;
  const report = ["unpack ok", ...moves.map(({ ref }) => `ng ${ref} ${reason}`)].map((line) =>
    packet(`${line}\n`),
  );
  const headers = { "Content-Type": "application/x-git-receive-pack-result" };
  return new Response(`${packet(`\u0001${report.join("")}0000`)}0000`, { headers });
}
