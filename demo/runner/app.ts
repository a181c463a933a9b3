import { execFile, spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { stringify } from "yaml";
import { z } from "zod";
import { CannotRunError } from "./exit.ts";
import type { LocalGitHub } from "../github/start.ts";

const LOG_LINES = 40;
const STOP_TIMEOUT_MS = 20_000;
/** The local GitHub has no rate limit, so Coppice need not space out its writes. */
const QUOTAS = { "writes-per-minute": 60_000, "writes-per-hour": 1_000_000 };
/** The local GitHub has no limit on reads either, and the tour waits for a poll at each step. */
const POLL_INTERVAL = "500ms";
const readyLine = z.object({ url: z.string(), msg: z.string().regex(/^Coppice (takes webhooks|polls)/) });

export interface AppSettings {
  /** The file of the `coppice` command. */
  main: string;
  /** The contents of server.yml. */
  server: Record<string, unknown>;
  /** The only environment variables that the app gets, besides PATH. */
  env?: Record<string, string>;
  /** Whether the demo shows the dashboard, and stays up until it is stopped. */
  serve?: boolean;
  /** Whether the App has no webhook, so that Coppice polls. */
  poll?: boolean;
}

export type App = Awaited<ReturnType<typeof startApp>>;

/** Runs the real `coppice start`, with its data, its working folder and its temporary files in `folder`. */
export async function startApp(folder: string, github: LocalGitHub, settings: AppSettings) {
  const { main, server, env, poll } = settings;
  const home = join(folder, "home");
  const temporary = join(folder, "tmp");
  for (const path of [home, temporary]) await mkdir(path);
  const config = { ...server, github: { ...QUOTAS, poll: poll ? POLL_INTERVAL : undefined } };
  await writeFile(join(home, "server.yml"), stringify(config));

  const child = spawn(process.execPath, [main, "start"], {
    cwd: folder,
    env: {
      PATH: process.env.PATH,
      HOME: temporary,
      ...env,
      TMPDIR: temporary,
      COPPICE_HOME: home,
      APP_ID: String(github.appId),
      PRIVATE_KEY: github.privateKey,
      WEBHOOK_SECRET: poll ? undefined : github.webhookSecret,
      GITHUB_API_URL: github.apiUrl,
      PORT: "0",
    },
    // If Ctrl-C reached the app too, our SIGTERM would be its second signal, and it would exit without cleaning up.
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = new Promise<void>((resolve) =>
    child.on("close", () => resolve()).on("error", () => resolve()),
  );

  const log: string[] = [];
  const ready = new Promise<void>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (log.push(line) > LOG_LINES) log.shift();
        const url = parseReadyUrl(line);
        if (url === undefined) return;
        if (!poll) github.setWebhookUrl(`${url}/api/github/webhooks`);
        resolve();
      });
    }
    void ended.then(() => reject(new CannotRunError(`Coppice ended as it started:\n${log.join("\n")}`)));
  });

  return {
    ready,
    ended,
    /** The last lines of its output. */
    log,
    /** A link that signs one browser in. */
    async dashboard(): Promise<string> {
      const options = { cwd: folder, env: { TMPDIR: temporary, COPPICE_HOME: home } };
      return (await promisify(execFile)(process.execPath, [main, "dashboard"], options)).stdout.trim();
    },
    /** What to type in a shell for another link. The user's own variables and `.env` may name another Coppice. */
    dashboardCommand: `(cd ${quote(home)} && env -i COPPICE_HOME=. ${quote(process.execPath)} ${quote(main)} dashboard)`,
    /** The threads that have a worktree on disk. */
    worktrees: () =>
      listFolder(join(home, "workers")).flatMap((worker) => {
        const threads = join(home, "workers", worker, "threads");
        return listFolder(threads).flatMap((repo) => listFolder(join(threads, repo)));
      }),
    async stop(): Promise<void> {
      const timer = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
      child.kill("SIGTERM");
      await ended;
      clearTimeout(timer);
      await stopRedis(join(home, "sockets", "redis.sock"));
    },
  };
}

const quote = (word: string) => (/^[\w/.@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const listFolder = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

function parseReadyUrl(line: string): string | undefined {
  try {
    return readyLine.parse(JSON.parse(line)).url;
  } catch {
    return undefined;
  }
}

/** An app that was killed leaves its Redis running, for the next start to adopt. Here there is no next start. */
function stopRedis(path: string): Promise<void> {
  return new Promise((resolve) => {
    const socket = connect(path).resume();
    socket.setTimeout(5000, () => socket.destroy());
    socket.on("error", () => {}).on("close", () => resolve());
    socket.write("SHUTDOWN NOSAVE\r\n");
  });
}
