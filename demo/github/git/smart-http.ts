import { spawn } from "node:child_process";
import { gunzipSync } from "node:zlib";
import { canSee, mayTransfer } from "../rules/access.ts";
import { toBranchName, onRefMoved, type RefUpdate } from "../changes/refs.ts";
import { git, gitEnvironment, isAncestor, ZERO_SHA, listRefsUnder, runGit } from "./git.ts";
import { findRepo, fullName, type Caller, type Repo, type GitHubState } from "../state/state.ts";
import { explainPushRefusal, findQueueRule } from "../rules/protection.ts";
import { ApiError } from "../api-error.ts";

export const gitPath = /^\/([^/]+\/[^/]+?)(?:\.git)?(\/(?:info\/refs|git-upload-pack|git-receive-pack))$/;

const plain = (status: number, message: string, headers = {}) =>
  new Response(`${message}\n`, { status, headers: { "Content-Type": "text/plain", ...headers } });

const packet = (text: string) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, "0")}${text}`;

const challenge = () =>
  plain(401, "Invalid username or token.", { "WWW-Authenticate": 'Basic realm="GitHub"' });

export async function serveGit(
  site: GitHubState,
  caller: Caller | ApiError | undefined,
  request: Request,
  body: Buffer,
) {
  const { pathname, search } = new URL(request.url);
  const [, name = "", action = ""] = gitPath.exec(pathname) ?? [];
  const pushing = `${action}${search}`.includes("git-receive-pack");
  const repo = findRepo(site, name);
  if (caller instanceof ApiError && caller.status === 403) return plain(403, caller.message);
  if (caller instanceof ApiError || caller?.app) return challenge();
  if (!caller && (pushing || !repo || repo.private)) return challenge();
  if (!repo || !canSee(repo, caller)) return plain(404, "Repository not found.");
  if (caller && !mayTransfer(repo, caller, pushing)) {
    return plain(403, `Permission to ${fullName(repo)}.git denied to ${caller.user.login}.`);
  }
  if (pushing && repo.archived) return plain(403, "This repository was archived so it is read-only.");

  const env = { GIT_PROTOCOL: request.headers.get("Git-Protocol") ?? "" };
  const service = pushing ? "receive-pack" : "upload-pack";
  const reply = (kind: string, ...parts: Buffer[]) =>
    new Response(Buffer.concat(parts), {
      headers: { "Content-Type": `application/x-git-${service}-${kind}` },
    });
  if (action === "/info/refs") {
    const heading = Buffer.from(`${packet(`# service=git-${service}\n`)}0000`);
    return reply("advertisement", heading, advertise(repo, service, env));
  }
  const input = request.headers.get("Content-Encoding") === "gzip" ? gunzipSync(body) : body;
  if (caller && action === "/git-receive-pack") return reply("result", receive(repo, caller, input, env));
  return reply("result", await upload(repo, input, env));
}

type Protocol = { GIT_PROTOCOL: string };

/** In version 2 of the protocol, a fetch begins with what git can do, which is the same for every repository. */
let capabilities: Buffer | undefined;

function advertise(repo: Repo, service: string, env: Protocol) {
  const ask = () =>
    runGit(repo, [service, "--stateless-rpc", "--advertise-refs", repo.gitDir], { env }).stdout;
  return service === "upload-pack" && env.GIT_PROTOCOL === "version=2" ? (capabilities ??= ask()) : ask();
}

/** Most requests ask only where a branch is. Git answers those that reach HEAD or a tag, of which there is more to say. */
function listRefs(repo: Repo, request: string) {
  const prefixes = [...request.matchAll(/ref-prefix (.*)\n/g)].map(([, prefix = ""]) => prefix);
  const isAsked = (ref: string) => prefixes.some((prefix) => ref.startsWith(prefix));
  const refs = [...listRefsUnder(repo, "")].filter(([ref]) => isAsked(ref));
  if (prefixes.length === 0 || isAsked("HEAD") || refs.some(([ref]) => ref.startsWith("refs/tags/")))
    return undefined;
  return Buffer.from(`${refs.map(([ref, sha]) => packet(`${sha} ${ref}\n`)).join("")}0000`);
}

/** A list of refs is quick to make and worth keeping. A pack is neither. */
async function upload(repo: Repo, input: Buffer, env: Protocol) {
  const args = ["upload-pack", "--stateless-rpc", repo.gitDir];
  if (input.includes("command=ls-refs")) {
    return listRefs(repo, input.toString()) ?? runGit(repo, args, { input: input.toString(), env }).stdout;
  }
  const child = spawn("git", args, {
    env: { ...gitEnvironment(repo), ...env },
    stdio: ["pipe", "pipe", "ignore"],
  });
  // A git that fails early says so in its output; the broken pipe adds nothing.
  child.on("error", (error) => child.stdout.destroy(error));
  child.stdin.on("error", () => {}).end(input);
  return Buffer.concat(await child.stdout.toArray());
}

function receive(repo: Repo, caller: Caller, input: Buffer, env: Protocol) {
  const { moves, pack } = parsePush(input);
  if (caller.grant || repo.protections.size > 0 || repo.queueRules.length > 0) {
    // The rules are about the commits, so those must be readable before any ref moves.
    if (pack.length > 0) runGit(repo, ["unpack-objects", "-q"], { input: pack });
    const reason = moves.map((move) => reasonToRefuse(repo, caller, move)).find(Boolean);
    if (reason) return refusePush(moves, reason);
  }
  const old = listRefsUnder(repo, "");
  const { stdout } = runGit(repo, ["receive-pack", "--stateless-rpc", repo.gitDir], { input, env });
  const now = listRefsUnder(repo, "");
  for (const move of moves) if (old.get(move.ref) !== now.get(move.ref)) onRefMoved(repo, caller.user, move);
  return stdout;
}

/** A push is a list of lines that each begin with their length, then `0000`, then a pack. */
function parsePush(input: Buffer) {
  const moves: RefUpdate[] = [];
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

function reasonToRefuse(repo: Repo, { user, grant }: Caller, { ref, before, after }: RefUpdate) {
  const branch = toBranchName(ref);
  if (branch && findQueueRule(repo, branch)) return "push declined due to repository rule violations";
  // The branch of a queued pull request is locked.
  if (repo.queue.some(({ pull }) => pull.head.repo === repo && pull.head.ref === branch)) {
    return "protected branch hook declined";
  }
  if (branch && repo.protections.has(branch)) {
    if (!isAncestor(repo, before, after) || explainPushRefusal(repo, branch, after, user))
      return "protected branch hook declined";
  }
  if (!grant || grant.permissions.workflows === "write" || after === ZERO_SHA) return undefined;
  const unseen = [after, "--not", "--branches", "--", ".github/workflows"];
  const [file] = git(repo, ["log", "--format=", "--name-only", "-c", ...unseen])
    .trim()
    .split("\n");
  if (!file) return undefined;
  return `refusing to allow a GitHub App to create or update workflow \`${file}\` without \`workflows\` permission`;
}

/** GitHub gives its reason as the ref's status, which a hook cannot do: a hook can only print. */
function refusePush(moves: RefUpdate[], reason: string) {
  const report = ["unpack ok", ...moves.map(({ ref }) => `ng ${ref} ${reason}`)].map((line) =>
    packet(`${line}\n`),
  );
  return Buffer.from(`${packet(`\u0001${report.join("")}0000`)}0000`);
}
