import { spawn } from "node:child_process";
import { gunzipSync } from "node:zlib";
import { canSee, mayTransfer } from "../rules/access.ts";
import { moveRef, onRefMoved } from "../changes/refs.ts";
import { toBranchName, type RefUpdate } from "./refs.ts";
import { gitEnvironment, runGit } from "./run.ts";
import { collidesWithRef, isSimpleRefName, listRefs, reloadRefs, ZERO_SHA } from "./refs.ts";
import { findCommit } from "./history.ts";
import { findRepo, fullName, type Caller, type Repo, type GitHubState } from "../state/state.ts";
import { explainRuleRefusal, hasPushRules } from "../rules/pushes.ts";
import { explainWorkflowRefusal } from "../rules/workflow-permission.ts";
import { drawPushFault } from "../controls/push-faults.ts";
import { ApiError } from "../api-error.ts";

export const gitPath = /^\/([^/]+\/[^/]+?)(?:\.git)?(\/(?:info\/refs|git-upload-pack|git-receive-pack))$/;

/** From this many objects on, git keeps a pushed pack as it is. */
const UNPACK_LIMIT = 100;

const plain = (status: number, message: string, headers = {}) =>
  new Response(`${message}\n`, { status, headers: { "Content-Type": "text/plain", ...headers } });

const packet = (text: string) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, "0")}${text}`;

const packets = (lines: string[]) => `${lines.map((line) => packet(`${line}\n`)).join("")}0000`;

const challenge = () =>
  plain(401, "Invalid username or token.", { "WWW-Authenticate": 'Basic realm="GitHub"' });

export async function serveGit(
  github: GitHubState,
  caller: Caller | ApiError | undefined,
  request: Request,
  body: Buffer,
) {
  const { pathname, search } = new URL(request.url);
  const [, name = "", action = ""] = gitPath.exec(pathname) ?? [];
  const pushing = `${action}${search}`.includes("git-receive-pack");
  const repo = findRepo(github, name);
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

/** What git can do is the same for every repository, so it is asked once. */
let fetchCapabilities: Buffer | undefined;
let pushCapabilities: string | undefined;

function advertise(repo: Repo, service: string, env: Protocol) {
  const ask = () =>
    runGit(repo, [service, "--stateless-rpc", "--advertise-refs", repo.gitDir], { env }).stdout;
  if (service === "upload-pack")
    return env.GIT_PROTOCOL === "version=2" ? (fetchCapabilities ??= ask()) : ask();
  if (env.GIT_PROTOCOL) return ask();
  // A push gets the refs, with the capabilities after the first one.
  pushCapabilities ??= /\0.*/.exec(ask().toString())?.[0];
  const refs = [...listRefs(repo)].filter(([ref]) => !ref.startsWith("refs/pull/"));
  const [first = `${ZERO_SHA} capabilities^{}`, ...rest] = refs.map(([ref, sha]) => `${sha} ${ref}`);
  return Buffer.from(packets([first + pushCapabilities, ...rest]));
}

/** Answers a request for branch tips. Undefined if it covers HEAD or a tag: those need details that git adds. */
function answerLsRefs(repo: Repo, request: string) {
  const prefixes = [...request.matchAll(/ref-prefix (.*)\n/g)].map(([, prefix = ""]) => prefix);
  const isAsked = (ref: string) => prefixes.some((prefix) => ref.startsWith(prefix));
  const refs = [...listRefs(repo)].filter(([ref]) => isAsked(ref));
  if (prefixes.length === 0 || isAsked("HEAD") || refs.some(([ref]) => ref.startsWith("refs/tags/")))
    return undefined;
  return Buffer.from(packets(refs.map(([ref, sha]) => `${sha} ${ref}`)));
}

/** A pack can take long to make, so that alone does not block other requests. */
async function upload(repo: Repo, input: Buffer, env: Protocol) {
  const args = ["upload-pack", "--stateless-rpc", repo.gitDir];
  if (input.includes("command=ls-refs")) {
    return (
      answerLsRefs(repo, input.toString()) ?? runGit(repo, args, { input: input.toString(), env }).stdout
    );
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
  const { updates, pack, isShallow } = parsePush(input);
  const fault = caller.user === repo.github.app.bot && updates.length > 0 && drawPushFault(repo.github);
  if (fault) return refuse(updates, fault);
  const objects = pack.length > 0 ? pack.readUInt32BE(8) : 0;
  // `receive-pack` starts three processes. For a small push to one branch, one is enough: `--strict` checks the links.
  const simple = !isShallow && objects < UNPACK_LIMIT ? findSimpleUpdate(repo, updates) : undefined;
  const unpack = (...flags: string[]) =>
    objects === 0 || runGit(repo, ["unpack-objects", "-q", ...flags], { input: pack }).status === 0;
  const isUnpacked = simple && unpack("--strict") && findCommit(repo, simple.after) !== undefined;

  if (caller.grant || hasPushRules(repo)) {
    // The rules are about the commits, so those must be readable before any ref moves.
    if (!isUnpacked) unpack();
    const reason = updates
      .map(
        (update) => explainRuleRefusal(repo, caller, update) ?? explainWorkflowRefusal(repo, caller, update),
      )
      .find(Boolean);
    // GitHub gives its reason as the ref's status, which a hook cannot do: a hook can only print.
    if (reason) return refuse(updates, reason);
  }
  if (isUnpacked) {
    moveRef(repo, caller.user, simple.ref, simple.after);
    return reportStatus([`ok ${simple.ref}`]);
  }
  const before = listRefs(repo);
  const { stdout } = runGit(repo, ["receive-pack", "--stateless-rpc", repo.gitDir], { input, env });
  const after = reloadRefs(repo);
  for (const update of updates)
    if (before.get(update.ref) !== after.get(update.ref)) onRefMoved(repo, caller.user, update);
  return stdout;
}

/** The only update of a push, if it creates or moves a branch and git would have nothing against that. */
function findSimpleUpdate(repo: Repo, [update, ...others]: RefUpdate[]) {
  if (!update || others.length > 0) return undefined;
  const { ref, before, after } = update;
  const isBranch = toBranchName(ref) && isSimpleRefName(ref) && !collidesWithRef(repo, ref);
  const isCurrent = before === (listRefs(repo).get(ref) ?? ZERO_SHA);
  return isBranch && isCurrent && after !== ZERO_SHA && after !== before ? update : undefined;
}

/** A push is a list of lines that each begin with their length, then `0000`, then a pack. */
function parsePush(input: Buffer) {
  const updates: RefUpdate[] = [];
  let isShallow = false;
  let offset = 0;
  for (
    let size;
    (size = Number.parseInt(input.toString("ascii", offset, offset + 4), 16)) > 0;
    offset += size
  ) {
    const [line = ""] = input.toString("utf8", offset + 4, offset + size).split("\0");
    const [, before, after, ref] = /^([0-9a-f]{40}) ([0-9a-f]{40}) (\S+)/.exec(line) ?? [];
    if (before && after && ref) updates.push({ ref, before, after });
    isShallow ||= line.startsWith("shallow ");
  }
  return { updates, isShallow, pack: input.subarray(offset + 4) };
}

/** The reply to a push: what git prints as `remote:` in side band 2, and then the statuses in side band 1. */
function reportStatus(statuses: string[], printed: string[] = []) {
  const bands = [...printed.map((line) => `\u0002${line}\n`), `\u0001${packets(["unpack ok", ...statuses])}`];
  return Buffer.from(`${bands.map(packet).join("")}0000`);
}

/** The last line of `reason` is each ref's status. The lines before it are printed. */
function refuse(updates: RefUpdate[], reason: string) {
  const lines = reason.split("\n");
  const status = lines.pop();
  return reportStatus(
    updates.map(({ ref }) => `ng ${ref} ${status}`),
    lines,
  );
}
