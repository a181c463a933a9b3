import { once } from "node:events";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { provideEnvironment } from "../../../src/environment/provide.ts";
import { openSandbox } from "../../../src/sandbox/open.ts";
import { findProgram } from "../../../src/sandbox/program.ts";
import { openTestStore } from "../../support/tool-store.js";
import { folder, makeMounts, sandboxWith } from "../fixtures.js";

/** Tools from the store, and never from a version manager of this machine. */
export async function provideTools(tools) {
  const installer = dirname(await findProgram("micromamba", process.env.PATH));
  const host = { ...process.env, HOME: folder(), PATH: `${installer}:/usr/bin:/bin` };
  const sandbox = await openSandbox({ kind: "bubblewrap", allow: [], mounts: [], hidden: [] }, host);
  const provider = { store: openTestStore(sandbox, {}, host), sandbox };
  return provideEnvironment(provider, { tools, required: Object.keys(tools) }, new AbortController().signal);
}

/** The sandbox of a worker that has only Node on its PATH. */
export function openBareWorker(host = {}, settings = {}) {
  const links = ["node", "npm", "corepack"].map((name) => [
    name,
    { link: join(dirname(process.execPath), name) },
  ]);
  return sandboxWith(settings, { PATH: folder(Object.fromEntries(links)), ...host });
}

export const runIn = (sandbox, environment, files, script, env) =>
  sandbox.run({
    command: ["sh", "-c", script],
    mounts: makeMounts(files),
    limits: { time: 400_000 },
    network: true,
    environment,
    env,
  });

/** Stands for the worker's own proxy. It notes each host that the sandbox let through, and forwards nothing. */
export async function startDeadEnd() {
  const asked = new Set();
  const server = createServer().on("connect", ({ url }, client) => {
    asked.add(url);
    client.on("error", () => {}).end("HTTP/1.1 404 Not Found\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { asked, HTTPS_PROXY: `http://127.0.0.1:${server.address().port}` };
}
