import { execFile, execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { assert, expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../../src/sandbox/program.ts";
import { pinnedProgram } from "../../agents/fixtures.js";
import { startFakeInternet } from "../../toolchains/all/fake-internet.js";
import { SECRET, startOperator } from "../../toolchains/all/registry.js";
import { folder, sandboxWith, shell } from "../fixtures.js";
import { openBareWorker, provideTools, runIn, startDeadEnd } from "./fixtures.js";

const SLOW = { timeout: 900_000 };
const manifest = (more) => ({
  "package.json": JSON.stringify({ dependencies: { greeting: "1.0.0" }, ...more }),
});
const YARN = "yarn install --no-immutable";

test.for([
  ["Go", { go: "*" }, { "go.mod": "module app\n" }, "go mod download example.com/greeting@v1.0.0"],
  ["Cargo", { rust: "*" }, {}, "CARGO_NET_RETRY=0 cargo search greeting"],
  ["pip", { python: "3.13" }, {}, "python3 -m pip download --retries 0 greeting"],
  ["uv", { uv: "*" }, {}, "echo greeting | UV_HTTP_RETRIES=0 uv pip compile -"],
  ["Poetry", { poetry: "*" }, {}, "poetry init -n && poetry add --lock greeting"],
  ["Bun", { bun: "*" }, manifest(), "bun install"],
  ["Deno", { deno: "*" }, {}, "deno info jsr:@shop/greeting"],
  ["pnpm", { pnpm: "*" }, manifest(), "pnpm install --fetch-retries 0"],
  ["Yarn 1", { yarn: "1" }, {}, "yarn info greeting"],
  ["Yarn 4", { yarn: "4" }, manifest(), `YARN_HTTP_RETRY=0 ${YARN}`],
])(
  "on a worker with only Node, %s from the store may reach its default registry",
  SLOW,
  async ([, tools, files, script]) => {
    const { asked, HTTPS_PROXY } = await startDeadEnd();
    const sandbox = await openBareWorker({ HTTPS_PROXY });
    const { refusedHosts, log } = await runIn(sandbox, await provideTools(tools), files, script);
    expect(refusedHosts).toEqual([]);
    assert.isAbove(asked.size, 0, log);
  },
);

test.for([
  { tools: { bun: "*" }, install: "bun install" },
  { tools: { deno: "*" }, install: "deno install" },
  { tools: { pnpm: "*" }, install: "pnpm install" },
  { tools: { yarn: "4" }, install: `YARN_NODE_LINKER=node-modules ${YARN}` },
])("$install uses npm's mirror, without its token", SLOW, async ({ tools, install }) => {
  const { home, requests, close } = await startOperator();
  onTestFinished(close);
  const sandbox = await openBareWorker({ HOME: home });
  const script = `${install} >&2 && node -p 'require("greeting")'; env | grep ${SECRET}`;
  const { stdout, log } = await runIn(sandbox, await provideTools(tools), manifest(), script);
  assert.strictEqual(stdout, "hello\n", log);
  expect(requests.filter(({ authorization }) => authorization)).toEqual([]);
});

test("Yarn 4 uses npm's registry, unless the project names another", SLOW, async () => {
  const [sandbox, yarn] = [await openBareWorker(), await provideTools({ yarn: "4" })];
  const ask = "yarn config get npmRegistryServer";
  const script = `npm config get registry; ${ask}; echo 'npmRegistryServer: https://own.test' > .yarnrc.yml; ${ask}`;
  const [npm, given, own] = (await runIn(sandbox, yarn, manifest(), script)).stdout.split("\n");
  expect([`${given}/`, own]).toEqual([npm, "https://own.test"]);
});

test.for(["1.22.22", "4.9.1"])("Corepack may fetch Yarn %s from Yarn's own host", async (version) => {
  const { asked, HTTPS_PROXY } = await startDeadEnd();
  const files = manifest({ packageManager: `yarn@${version}` });
  const { refusedHosts, log } = await runIn(
    await openBareWorker({ HTTPS_PROXY }),
    undefined,
    files,
    "corepack yarn -v",
  );
  expect(refusedHosts).toEqual([]);
  assert.strictEqual(asked.size, 1, log);
});

// This installs real packages, from the registry that npm uses on this machine.
test("Corepack fetches Yarn 4 from the operator's registry, and Yarn installs a package", SLOW, async () => {
  const COREPACK_NPM_REGISTRY = String(execFileSync("npm", ["config", "get", "registry"])).trim();
  const sandbox = await sandboxWith({}, { ...process.env, COREPACK_NPM_REGISTRY });
  const files = manifest({ packageManager: "yarn@4.9.1", dependencies: { ms: "2.1.3" } });
  const script = `corepack ${YARN} >&2 && corepack yarn node -p 'require("ms")("1s")'`;
  const { stdout, log } = await runIn(sandbox, undefined, files, script);
  assert.strictEqual(stdout, "1000\n", log);
});

/** Opens a sandbox in a process of its own, and runs one launch in it. */
async function runInNewProcess(node, env, launch) {
  const open = fileURLToPath(new URL("../../../dist/src/sandbox/open.js", import.meta.url));
  const script = `
    import { openSandbox } from ${JSON.stringify(open)};
    const sandbox = await openSandbox({ kind: "bubblewrap", allow: [], mounts: [], hidden: [] });
    console.log(JSON.stringify(await sandbox.run(${JSON.stringify(launch)})));`;
  const options = { env: { HOME: folder(), ...env } };
  return JSON.parse((await promisify(execFile)(node, ["--input-type=module", "-e", script], options)).stdout);
}

test(
  "with no pip on the worker, uv may reach the host of its default index's files, and no other",
  SLOW,
  async () => {
    const { url, authority } = await startFakeInternet({
      "/simple/pip/": '<a href="https://files.test/pip.whl">',
    });
    const script = `for host in files other; do
    echo "a @ https://$host.test/a-1-py3-none-any.whl" | UV_HTTP_RETRIES=0 uv pip compile -
  done`;
    const launch = await (await provideTools({ uv: "*" })).apply(shell(script, { network: true }));
    const PATH = folder({ bwrap: { link: await findProgram("bwrap", process.env.PATH) } });
    const env = { PATH, HTTPS_PROXY: url, NODE_EXTRA_CA_CERTS: authority };
    const { refusedHosts, log } = await runInNewProcess(process.execPath, env, launch);
    expect(log).toContain("files.test");
    expect(refusedHosts).toEqual(["other.test"]);
  },
);

async function findCondaNode() {
  const { path } = await (await provideTools({ node: "22" })).apply(shell(""));
  return realpathSync(join(path[0], "node"));
}

test("a conda prefix on PATH works, without what it holds besides programs", SLOW, async () => {
  const node = await findCondaNode();
  const prefix = dirname(dirname(node));
  const sandbox = await sandboxWith({}, { PATH: dirname(node) });
  const script = `node -p process.execPath; openssl version >/dev/null && command -v openssl; ls ${prefix}/conda-meta`;
  const { stdout, ending } = await sandbox.run(shell(script));
  expect(stdout).toBe(`${node}\n${prefix}/bin/openssl\n`);
  expect(ending.code).toBe(2);

  const harness = shell("", { command: [node, "-p", "6 * 7"], mountProgram: true });
  expect((await (await sandboxWith()).run(harness)).log).toBe("42\n");
});

test("Coppice can itself run on a Node from conda", SLOW, async () => {
  const launch = shell("curl -s http://other.test/", { network: true });
  const { log } = await runInNewProcess(await findCondaNode(), { PATH: "/usr/bin:/bin" }, launch);
  // The answer comes through the bridge, which runs on that Node.
  expect(log).toContain("does not allow other.test");
});

test("Codex's launcher, a Node script, starts in a repository that asks for Node 12", SLOW, async () => {
  const environment = await provideTools({ node: "12" });
  const sandbox = await sandboxWith();
  expect((await sandbox.run(shell("node -v", { environment }))).stdout).toMatch(/^v12\./);
  const launch = shell("", {
    command: [pinnedProgram("codex"), "--version"],
    mountProgram: true,
    environment,
  });
  const { stdout, log } = await sandbox.run(launch);
  assert.match(stdout, /^codex-cli \d/, log);
});
