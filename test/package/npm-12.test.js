// What a worker installs when its own npm is 12, which by default runs no install script and takes nothing from a URL.
import { readFileSync } from "node:fs";
import { beforeAll, expect } from "vitest";
import { openSandbox } from "../../src/sandbox/open.ts";
import { AGENT, test } from "../cli/harness-fixtures.js";
import { runWith } from "../environment/tool-fixtures.js";
import { folder, makeMounts, shell } from "../sandbox/fixtures.js";
import { provideNpmHost } from "../support/npm-host.js";
import { openTestStore } from "../support/tool-store.js";

let host;
beforeAll(async () => void (host = await provideNpmHost("12")), 600_000);

const openWorkerSandbox = (kind, env) =>
  openSandbox(
    { kind, allow: [], mounts: host.mounts, hidden: [] },
    { PATH: host.PATH, HOME: folder(), ...env },
  );

/** As in Claude Code and OpenCode, its program is a stub until its install script has run. */
const publishWithStub = (registry, program, more) =>
  registry.publish(
    { name: "parrot", version: "1.2.3", bin: "stub", scripts: { postinstall: "cp real stub" }, ...more },
    { stub: "#!/bin/sh\necho stub\nexit 1\n", real: program },
  );

test("`harness add` runs an agent's install script, and takes its dependency from a URL", async ({
  operator,
  registry,
}) => {
  const perch = registry.pack(
    { "package/package.json": '{"name":"perch","version":"1.0.0"}' },
    "tar -cz package",
  );
  publishWithStub(registry, AGENT, { dependencies: { perch: registry.serve("/perch.tgz", perch) } });
  registry.list("parrot", { npx: { package: "parrot@1.2.3" } });
  operator.configure(`mounts: ${JSON.stringify(host.mounts)}\n`);

  const added = await operator.run(["harness", "add", "parrot"], { ...registry.env, PATH: host.PATH });

  expect(added).toMatchObject({ code: 0, stdout: expect.stringContaining("Added `parrot`") });
});

test("a harness that npx starts is installed apart from the repository, and runs on the worker's Node", async ({
  registry,
}) => {
  const report = `{
    own: process.version, commands: String(require("child_process").execSync("node -v")).trim(),
    hasOwnPrograms: process.env.PATH.split(":").some((folder) => fs.existsSync(folder + "/parrot")),
    args: process.argv.slice(2), input: fs.readFileSync(0, "utf8"), files: fs.readdirSync("."),
    leaked: Object.keys(process.env).filter((name) => /^npm_(lifecycle|config_(script|allow|danger))/.test(name)),
  }`;
  const source = `#!/usr/bin/env node\nconst fs = require("fs");\nconsole.log(JSON.stringify(${report}));`;
  publishWithStub(registry, source);
  const tools = folder({ node: "#!/bin/sh\necho v12\n" });
  const mounts = makeMounts({ "package.json": "{}", ".npmrc": "offline=true\n" });
  mounts.extra.push({ source: tools, target: tools });
  // npm does not quote brackets for its shell, and `-c` after the package is not npx's option.
  const args = ["it's $HOME", "", "two\nlines", "package.jso[n]", "{a,b}", "-c"];
  const launch = { mounts, path: [tools], mountProgram: true, network: true, input: "Hello" };
  const start = async (kind, ...words) =>
    (await openWorkerSandbox(kind, registry.env)).run(shell("", { ...launch, command: ["npx", ...words] }));

  // With no sandbox, npm's own rules stay, unless the command lifts them.
  for (const [kind, ...options] of [["bubblewrap"], ["none", "--allow-scripts=parrot"]]) {
    mounts.home.source = folder();
    const { stdout, log } = await start(kind, ...options, "parrot@1.2.3", ...args);
    expect(stdout ? JSON.parse(stdout) : log).toEqual({
      own: expect.stringMatching(/^v2\d/),
      commands: "v12",
      hasOwnPrograms: true,
      args,
      input: "Hello",
      files: [".npmrc", "package.json"],
      leaked: [],
    });
  }
  mounts.home.source = folder();
  expect(await start("none", "parrot@1.2.3")).toMatchObject({ stdout: "stub\n", ending: { code: 1 } });
  expect(await start("bubblewrap", "no-such-bird")).toMatchObject({
    log: expect.stringContaining("404"),
    ending: { code: 1 },
  });
});

test("a repository gets the npm that its CI has, and npm 12 only if it asks for that", async ({
  registry,
}) => {
  publishWithStub(registry, "#!/bin/sh\necho built\n");
  const sandbox = await openWorkerSandbox("bubblewrap");
  const worker = { sandbox, store: openTestStore(sandbox) };
  const tarball = Buffer.from(await (await fetch(`${registry.origin}/parrot/-/1.2.3.tgz`)).arrayBuffer());
  const files = { "package.json": '{"dependencies":{"parrot":"file:parrot.tgz"}}', "parrot.tgz": tarball };
  const install = "npm install --offline >&2; node_modules/.bin/parrot || true";

  expect(await runWith(worker, { node: "*" }, install, files)).toEqual(["built"]);
  expect(await runWith(worker, { node: "*", npm: "12" }, install, files)).toEqual(["stub"]);

  // With nothing to install, as in the demo, no other npm is downloaded.
  expect(await runWith(worker, { node: "*" }, "npm --version")).toEqual([expect.stringMatching(/^12\./)]);

  const getMajor = async (tools, provider = worker) =>
    Number.parseInt((await runWith(provider, tools, "npx --version"))[0]);
  expect(await getMajor({ node: "*", npm: ">=9" })).toBe(11);
  expect(await getMajor({ node: "*", npm: ">=11.5" })).toBe(11);
  const unconfined = await openWorkerSandbox("none");
  expect(await getMajor({ node: "*" }, { sandbox: unconfined, store: openTestStore(unconfined) })).toBe(12);
});

test.for(["", "all/", "toolchains/"])(
  "test/tools/%s says of each install script whether it runs",
  (tools) => {
    const read = (name) =>
      JSON.parse(readFileSync(new URL(`../tools/${tools}${name}`, import.meta.url), "utf8"));
    const withScripts = Object.entries(read("package-lock.json").packages)
      .filter(([, { hasInstallScript }]) => hasInstallScript)
      .map(([path]) => path.split("node_modules/").at(-1));
    expect(new Set(Object.keys(read("package.json").allowScripts))).toEqual(new Set(withScripts));
  },
);
