import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { buildSuite, test as cliTest } from "../../cli/fixtures.js";
import { test as demoTest } from "../../demo/fixtures.js";
import { runCoppice } from "../../support/coppice.js";
import { standaloneTest } from "../../support/fixtures.js";
import { provideNpmHost } from "../../support/npm-host.js";
import { copyOfCheckout, npm } from "./fixtures.js";

const SLOW = 600_000;
let scratch, source, tarball, hosts;

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), "package-"));
  source = copyOfCheckout(join(scratch, "source"));
  hosts = {
    10: await provideNpmHost("10", "*"),
    11: await provideNpmHost("11", "*"),
    12: await provideNpmHost("12", "^24.15"),
  };
  // What is built stays when node_modules goes, and the package must still get the library that it bundles.
  await npm(hosts[10], source, "pack", "--silent");
  rmSync(join(source, "node_modules"), { recursive: true });
  tarball = join(source, await npm(hosts[12], source, "pack", "--silent"));
}, SLOW);
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** The arguments that the manual gives for a kind of source, which ends them. */
function readDocumented(example, own) {
  const manual = readFileSync(join(source, "docs/operate/production.md"), "utf8");
  const lines = [...manual.matchAll(/`npm install --global ([^`]+)`/g)].map(([, line]) => line.split(" "));
  return lines.find((words) => example.test(words.at(-1))).with(-1, own);
}
const FROM = {
  "a tarball": () => readDocumented(/\.tgz$/, tarball),
  git: () => readDocumented(/^git\+/, `git+file://${source}`),
};

async function intoProject(host, folder, what) {
  writeFileSync(join(folder, "package.json"), "{}");
  await npm(host, folder, "install", ...what);
  return { bin: join(folder, "node_modules/.bin/coppice"), root: join(folder, "node_modules/coppice") };
}

async function globally(host, folder, what, flag = "--global") {
  await npm(host, folder, "install", flag, "--prefix", folder, ...what);
  return { bin: join(folder, "bin/coppice"), root: join(folder, "lib/node_modules/coppice") };
}

describe.each([
  { from: "a tarball", how: "globally", install: globally, version: 12 },
  { from: "a tarball", how: "into a project", install: intoProject, version: 10 },
  { from: "git", how: "globally", install: globally, version: 12, tour: true },
  { from: "git", how: "globally", install: globally, version: 11 },
  { from: "git", how: "into a project", install: intoProject, version: 12 },
])("installed from $from $how with npm $version", ({ from, how, install, version, tour }) => {
  let bin, root, PATH;
  beforeAll(async () => {
    const folder = join(scratch, `${from} ${how} ${version}`);
    mkdirSync(folder);
    ({ PATH } = hosts[version]);
    ({ bin, root } = await install(hosts[version], folder, FROM[from]()));
  }, SLOW);

  cliTest("it holds the program, and no tests or source maps", () => {
    const paths = readdirSync(root, { recursive: true }).filter((path) => !path.startsWith("node_modules"));
    expect(paths).toEqual(
      expect.arrayContaining(["LICENSE", "app.yml", "deploy/coppice.service", "dist/demo/sample/agent.js"]),
    );
    expect(paths.filter((path) => /^(test|script)\b|^src\/.*\.ts$|\.map$|\.built$/.test(path))).toEqual([]);
    expect(readFileSync(join(root, "dist/src/app.js"))).toEqual(
      readFileSync(join(source, "dist/src/app.js")),
    );
  });

  cliTest("verify names a pair that fails together", async ({ repo, directory }) => {
    for (const name of ["a", "b", "c"]) repo.branch(name, { [name]: name });
    const args = [
      "verify",
      "--json",
      "--base",
      "trunk",
      "--run",
      "! test -f a || ! test -f b",
      "a",
      "b",
      "c",
    ];
    const env = { PATH, HOME: directory, TMPDIR: join(directory, "tmp") };
    const verify = runCoppice(args, { bin, cwd: repo.folder, env });

    expect({ code: await verify.ended, stderr: verify.stderr }).toMatchObject({ code: 1 });
    expect(JSON.parse(verify.lines.join("\n"))).toMatchObject({ passing: ["a", "c"], failing: [["a", "b"]] });
  });

  cliTest("evidence finds the hooks, and so names a test", async ({ repo, directory }) => {
    repo.branch("a", { a: "", ...buildSuite({ "has a": 'fs.existsSync("a")' }) });
    const args = ["evidence", "--json", "--base", "trunk", "--run", "node --test", "a"];
    const evidence = runCoppice(args, { bin, cwd: repo.folder, env: { PATH, HOME: directory } });

    expect({ code: await evidence.ended, stderr: evidence.stderr }).toMatchObject({ code: 0 });
    expect(JSON.parse(evidence.lines.join("\n")).proving).toEqual([{ name: "has a", file: "shop.test.js" }]);
  });

  standaloneTest("start turns a labelled issue into a pull request", async ({ newTestbed }) => {
    const testbed = await newTestbed();
    testbed.run = (args) => {
      testbed.processes.push(runCoppice(args, { bin, cwd: testbed.folder, env: { ...testbed.env, PATH } }));
      return testbed.processes.at(-1);
    };
    const coppice = await testbed.start();
    const repo = await testbed.repository({ config: { verify: "test -s greeting.txt" } });
    const issue = await repo.labelIssue("Add a greeting");
    await (await issue.turn()).does("echo hello > greeting.txt", "It says hello.");

    const pull = await issue.pull();
    expect(await pull.files()).toEqual(["greeting.txt"]);
    expect(await pull.check()).toMatchObject({ conclusion: "success" });
    expect(await (await fetch(coppice.url)).text()).toContain("Sign in with GitHub");
    expect(await coppice.stop()).toBe(0);
  });

  // The tour is slow, so the other installs show a task in a repository of the user's.
  demoTest("demo runs to its end", { timeout: SLOW }, async ({ user }) => {
    if (!tour) user.configure();
    const task = ["--harness", "mine", "--task", "Take a note\n$ echo new > notes.txt"];
    const args = tour ? ["demo"] : ["demo", "--repo", user.repository(), ...task];
    const demo = runCoppice(args, { bin, cwd: user.cwd, env: { ...user.env, PATH } });
    user.started.push(demo);

    const code = await demo.ended;
    expect({ code, ending: code === 0 ? [] : [...demo.lines.slice(-30), demo.stderr] }).toEqual({
      code: 0,
      ending: [],
    });
    expect(demo.lines.join("\n")).toContain(
      tour ? "✓ The issues of the three fixes are closed." : "Merged 1 of 1.",
    );
    expect(user.leftBehind().processes).toEqual([]);
  });
});

cliTest("npm 12 runs on Node 24 in these tests", async () => {
  expect(JSON.parse(await npm(hosts[12], scratch, "version", "--json"))).toMatchObject({
    npm: expect.stringMatching(/^12\./),
    node: expect.stringMatching(/^24\./),
  });
});

cliTest.for([10, 11])(
  "with npm %i, a global install from git replaces an earlier one",
  { timeout: SLOW },
  async (version, { directory }) => {
    const folder = join(scratch, `upgraded ${version}`);
    mkdirSync(folder);
    const { root } = await globally(hosts[version], folder, [tarball]);
    writeFileSync(join(root, "earlier"), "");
    // The manual gives this step for npm 10.
    if (version === 10) await npm(hosts[10], folder, "uninstall", "--global", "--prefix", folder, "coppice");
    const { bin } = await globally(hosts[version], folder, FROM.git(), "--location=global");

    expect(existsSync(join(root, "earlier"))).toBe(false);
    const help = runCoppice(["--help"], { bin, cwd: directory, env: { HOME: directory } });
    expect([await help.ended, help.lines[0]]).toEqual([0, expect.stringContaining("Usage: coppice")]);
  },
);
