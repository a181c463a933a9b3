import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { sendSignal } from "../../sandbox/backend.ts";
import { errorMessage } from "../../text/errors.ts";
import type { Remote } from "../contract.ts";
import { objectId } from "../git/git.ts";
import { withAuthorization } from "../git/network.ts";
import type { LfsObject } from "../lfs/pointers.ts";
import { download } from "../lfs/transfer.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { withoutRepository } from "./repository.ts";

const SILENCE_SECONDS = 30;
const SILENT = `the server sent nothing for ${SILENCE_SECONDS} s`;

/** Git asks for no password, and allows only the protocols that it would for `git submodule update`. */
const UNATTENDED = {
  LC_ALL: "C",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  GIT_PROTOCOL_FROM_USER: "0",
};

/** A download may take any time, as long as `task` keeps calling `onProgress`. Gives the reason if it fails. */
async function whileProgressing(
  interruption: AbortSignal,
  task: (signal: AbortSignal, onProgress: () => void) => Promise<void>,
): Promise<string | undefined> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), SILENCE_SECONDS * 1000);
  try {
    await task(AbortSignal.any([interruption, silence.signal]), () => timer.refresh());
    return undefined;
  } catch (error) {
    interruption.throwIfAborted();
    return silence.signal.aborted ? SILENT : errorMessage(error);
  } finally {
    clearTimeout(timer);
  }
}

/** Unlike the App's, this git has the user's settings, so their keys and credential helpers work. */
async function fetchAsUser(mirror: BareMirror, remote: Remote, refspec: string, interruption: AbortSignal) {
  const credentials = await withAuthorization(remote, async (header) => header);
  const env = {
    ...withoutRepository(process.env),
    ...UNATTENDED,
    ...(credentials && { COPPICE_HEADER: `Authorization: ${credentials}` }),
  };
  const args = [
    `--git-dir=${mirror.git.directory}`,
    ...(credentials ? ["--config-env=http.extraHeader=COPPICE_HEADER"] : []),
    ..."-c core.hooksPath=/dev/null -c fetch.unpackLimit=1 fetch --progress --no-tags --no-auto-gc".split(
      " ",
    ),
    "--",
    remote.url,
    refspec,
  ];
  return whileProgressing(
    interruption,
    (signal, onProgress) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        // In a session of its own, ssh has no terminal on which to ask a question.
        const child = spawn("git", args, { env, detached: true, stdio: ["ignore", "ignore", "pipe"] });
        const end = () => child.pid !== undefined && sendSignal(-child.pid, "SIGKILL");
        let log = "";
        signal.addEventListener("abort", end);
        child.stderr.setEncoding("utf8").on("data", (text: string) => {
          log = (log + text).slice(-2000);
          onProgress();
        });
        child.on("error", reject).on("close", (code) => {
          signal.removeEventListener("abort", end);
          if (code === 0) resolve();
          else reject(new Error(`git could not fetch it (${/^fatal: (.*)/m.exec(log)?.[1] ?? log.trim()})`));
        });
      }),
  );
}

/** Gives the reason if the commit cannot be had. */
export async function downloadCommit(
  mirror: BareMirror,
  remote: Remote,
  commit: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const first = await fetchAsUser(mirror, remote, `+${objectId(commit)}:refs/coppice/${commit}`, signal);
  if (!first || !/not our ref|unadvertised object|couldn't find remote ref/.test(first)) return first;
  // Some servers give only what a branch reaches, and only by the branch's name.
  const second = await fetchAsUser(mirror, remote, "+refs/heads/*:refs/remotes/origin/*", signal);
  return second ?? ((await mirror.has(commit)) ? undefined : `its repository has no commit ${commit}`);
}

/** `server.url` is that of the LFS API. Returns what tells why an object did not come. */
export async function downloadLfs(
  mirror: BareMirror,
  server: Remote,
  objects: LfsObject[],
  interruption: AbortSignal,
): Promise<(object: LfsObject) => string> {
  let failures = new Map<string, string>();
  const error = await whileProgressing(interruption, async (signal, onProgress) => {
    async function* watch(content: Readable): AsyncIterable<Buffer> {
      for await (const chunk of content) {
        onProgress();
        yield chunk;
      }
    }
    failures = await download({ ...server, signal }, objects, (object, content) =>
      mirror.lfs.add(object, watch(content)),
    );
  });
  return ({ oid }) => failures.get(oid) ?? error ?? "the LFS server did not send it";
}
