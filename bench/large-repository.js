import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { fileCommand } from "../test/merge/repository.js";
import { PATH } from "../test/support/coppice.js";
import { until } from "../test/support/until.js";
import { range } from "./figures.js";
import { benchTestbed } from "./load.js";

/** `SCALE=0.2` makes the inputs smaller, for a quick look while tuning. */
const SCALE = Number(process.env.SCALE ?? 1);
const FILES = Math.round(10_000 * SCALE);
const PACKAGES = Math.round(200 * SCALE);
const FILES_IN_PACKAGE = 30;
const FILES_IN_FOLDER = 20;

export const SIZES = `${FILES.toLocaleString("en")} files, ${(PACKAGES * FILES_IN_PACKAGE).toLocaleString("en")} more from npm ci`;
export const VERIFY = "node test.js";

/** Fails without the dependencies, and without what an agent writes. */
const TEST = `const assert = require("node:assert");
assert.equal(typeof require("package-0"), "object");
assert.equal(typeof require("./src/area-0/part-0/module-0.js"), "object");
assert.notEqual(require("node:fs").readdirSync("notes").length, 0);
`;

const digest = (text) => createHash("sha256").update(text).digest("hex");

/** From 0.5 to 4 KB of JavaScript, the same for the same name. */
function generateSource(name) {
  const count = 4 + (Number.parseInt(digest(name).slice(0, 4), 16) % 28);
  const functions = range(count).map((index) => {
    const word = digest(`${name} ${index}`);
    return `exports.read_${word.slice(0, 8)} = function (options) {\n  const value = options.field_${word.slice(8, 14)};\n  return value ?? "${word.slice(14, 26)}";\n};\n`;
  });
  return functions.join("\n");
}

/** Runs a script with nothing of this machine's settings. */
async function shell(folder, script, variables = {}, input = "") {
  const env = { PATH, HOME: join(folder, "home"), GIT_CONFIG_NOSYSTEM: "1", ...variables };
  const running = promisify(execFile)("sh", ["-ec", script], { cwd: folder, env });
  running.child.stdin.on("error", () => {}).end(input);
  return (await running).stdout.trim();
}

/** Serves generated packages on loopback, and gives their entries for a lockfile. */
async function startRegistry(folder) {
  const tarballs = new Map();
  const server = createServer(({ url }, response) => {
    response.writeHead(tarballs.has(url) ? 200 : 404).end(tarballs.get(url));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;

  const packages = {};
  const version = "1.0.0";
  await mkdir(join(folder, "package/lib/parts"), { recursive: true });
  for (const name of range(PACKAGES).map((index) => `package-${index}`)) {
    const inner = range(FILES_IN_PACKAGE - 2).map((index) => `lib/${index % 2 ? "parts/" : ""}${index}.js`);
    await writeFile(join(folder, "package/package.json"), JSON.stringify({ name, version }));
    await Promise.all(
      ["index.js", ...inner].map((path) =>
        writeFile(join(folder, "package", path), generateSource(name + path)),
      ),
    );
    await shell(folder, "tar -c -z -f package.tgz package");
    const tarball = await readFile(join(folder, "package.tgz"));
    const path = `/${name}/-/${name}-${version}.tgz`;
    tarballs.set(path, tarball);
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    packages[name] = { version, resolved: url + path, integrity };
  }
  await rm(join(folder, "package"), { recursive: true });
  return { url, packages };
}

function generateFiles(packages, config) {
  const all = Object.entries(packages);
  const manifest = {
    name: "large",
    dependencies: Object.fromEntries(all.map(([name, { version }]) => [name, version])),
  };
  const locked = {
    "": manifest,
    ...Object.fromEntries(all.map(([name, entry]) => [`node_modules/${name}`, entry])),
  };
  const top = Object.entries({
    ".github/coppice.yml": stringify({ setup: "npm ci", verify: VERIFY, ...config }),
    ".gitignore": "node_modules\n",
    ".npmrc": "audit=false\nfund=false\nupdate-notifier=false\n",
    "package.json": JSON.stringify(manifest, null, 2),
    "package-lock.json": JSON.stringify({ name: "large", lockfileVersion: 3, packages: locked }, null, 2),
    "test.js": TEST,
  });
  const sources = range(FILES - top.length).map((index) => {
    const part = Math.floor(index / FILES_IN_FOLDER);
    const path = `src/area-${Math.floor(part / FILES_IN_FOLDER)}/part-${part}/module-${index}.js`;
    return [path, generateSource(path)];
  });
  return [...top, ...sources];
}

/** A commit for `git fast-import`. */
function buildCommit(files, parent) {
  return [
    `commit refs/heads/main\ncommitter maintainer <maintainer@example.com> 1700000000 +0000\ndata 17\nWrite the project\n`,
    parent ? `from ${parent}\n` : "",
    ...files.map(fileCommand),
  ].join("");
}

/**
 * A running Coppice whose agent is the shell script `agent`, and a large repository with the settings `config`.
 * All of it is removed when the benchmark ends.
 */
export async function openLargeRepository({ agent, server = {}, config = {} }) {
  const harnesses = { script: { type: "command", command: ["sh", "-ec", agent] } };
  const testbed = await benchTestbed({ config: { ...server, harnesses } });
  const folder = join(testbed.folder, "baseline");
  await mkdir(join(folder, "home"), { recursive: true });
  const registry = await startRegistry(folder);
  const variables = { npm_config_registry: `${registry.url}/` };
  const coppice = await testbed.start(["start"], variables);

  const repo = await testbed.repository({ files: null });
  const REMOTE = await repo.git("remote", "get-url", "origin");
  /** Runs a script in the baseline's folder, where `mirror.git` has the repository and `$REMOTE` is its URL. */
  const sh = (script, input) => shell(folder, script, { ...variables, REMOTE }, input);
  const push = (commit) => sh(`cd mirror.git; git fast-import --quiet; git push -q "$REMOTE" main`, commit);
  await sh("git init -q --object-format=sha1 --bare --initial-branch=main mirror.git");
  await push(buildCommit(generateFiles(registry.packages, { harness: "script", ...config })));

  return {
    testbed,
    repo,
    sh,
    /** Pushes a commit that changes ten source files. */
    moveBase: (seed) => {
      const paths = range(10).map((index) => `src/area-0/part-0/module-${index}.js`);
      return push(
        buildCommit(
          paths.map((path) => [path, generateSource(path + seed)]),
          "refs/heads/main^0",
        ),
      );
    },
    waitForWarmPool: (tip) => {
      const isMove = ({ msg, commit }) => msg === "A spare worktree has followed its base" && commit === tip;
      return until(
        "the warm pool to follow the base",
        () => coppice.log.some(isMove),
        () => coppice.lines.length,
      );
    },
    /** Labels the issues, and gives the time at which the first of those webhooks goes out, with those of `meanwhile`. */
    label: async (issues, meanwhile) => {
      await testbed.idle();
      const release = testbed.github.holdWebhooks();
      await meanwhile?.();
      for (const issue of issues) await issue.label();
      const sent = Date.now();
      release();
      return sent;
    },
    /** Waits until Coppice has nothing left to do, including in the background. */
    waitForIdle: async () => {
      const isPoolReady = () => {
        // A later run, such as a repair, keeps its worktree and so asks for no spare.
        const last = (text) => coppice.log.findLastIndex(({ msg, run = 1 }) => msg === text && run === 1);
        return last("A spare worktree is ready") > last("A run has started");
      };
      await until("a warm worktree", isPoolReady, () => coppice.lines.length);
      await testbed.idle();
    },
  };
}
