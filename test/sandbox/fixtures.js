import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openSandbox } from "../../src/sandbox/open.ts";
import { findProgram } from "../../src/sandbox/program.ts";
import { writeFiles } from "../support/files.js";

/** A folder that lasts for one test. */
export function folder(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "coppice-test-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

export function makeMounts(files) {
  return {
    cwd: { source: folder(files), target: "/workspace", writable: true },
    home: { source: folder(), target: "/home/coppice", writable: true },
    extra: [],
  };
}

/** The host that it describes has bwrap and `programs`, and so no registry unless the test gives it one. */
export async function sandboxWith(settings = {}, host = {}, programs = []) {
  const launchers = {};
  for (const name of ["bwrap", ...programs]) {
    launchers[name] = `#!/bin/sh\nexec '${await findProgram(name, process.env.PATH)}' "$@"\n`;
  }
  return openSandbox(
    { kind: "bubblewrap", allow: [], mounts: [], hidden: [], ...settings },
    { HOME: folder(), ...host, PATH: [folder(launchers), host.PATH].filter(Boolean).join(":") },
  );
}

export function shell(script, rest = {}) {
  return { command: ["sh", "-c", script], mounts: makeMounts(), limits: { time: 60_000 }, ...rest };
}

export function node(script, rest = {}) {
  return shell("", { command: ["node", "--input-type=module", "-e", script], ...rest });
}

/** A server on loopback, or on a unix socket, which records what it is asked. */
export async function serve(
  answer = (_request, response) => response.end("hello"),
  where = { host: "127.0.0.1", port: 0 },
) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ method: request.method, url: request.url, headers: request.headers });
    answer(request, response);
  });
  await once(server.listen(where), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { server, requests, port, url: `http://${where.host}:${port}` };
}

/** The ids of the host's processes that have this text in their command line. */
export function processesWith(text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}
