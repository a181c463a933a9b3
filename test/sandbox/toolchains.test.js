import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { buildSearchPath } from "../../src/sandbox/variables.ts";
import { writeFiles } from "../support/files.js";
import { folder, sandboxWith, shell } from "./fixtures.js";

const SECRET = "s3cret";
const NVM = ".nvm/versions/node/v22.0.0";
const says = (text) => `#!/bin/sh\necho ${text}\n`;
const runs = (path) => `#!/bin/sh\nexec ${path}\n`;

const ARCHIVES = {
  java: "lib/libjava.so",
  mvn: "bin/m2.conf",
  gradle: "lib/gradle-launcher-9.jar",
  cmake: "share/cmake-4.0/start",
  ruby: "lib/ruby/start",
};

/** Each stand-in needs what the real program needs of its installation. */
function makeHome() {
  const HOME = folder();
  writeFiles(HOME, {
    [`${NVM}/bin/node`]: says("nvm"),
    [`${NVM}/bin/yarn`]: { link: "../lib/node_modules/yarn/bin/yarn.js" },
    [`${NVM}/lib/node_modules/yarn/bin/yarn.js`]: says("yarn"),
    ".pyenv/shims/python3": runs(`${HOME}/.pyenv/libexec/pyenv`),
    ".pyenv/libexec/pyenv": runs(`${HOME}/.pyenv/versions/$(cat ${HOME}/.pyenv/version)/bin/python3`),
    ".pyenv/version": "3.12.0",
    ".pyenv/versions/3.12.0/bin/python3": says("pyenv"),
    ".cargo/bin/cargo": { link: "rustup" },
    ".cargo/bin/rustup": runs('"$RUSTUP_HOME/toolchains/$(cat $RUSTUP_HOME/settings.toml)/bin/cargo"'),
    ".rustup/settings.toml": "stable",
    ".rustup/toolchains/stable/bin/cargo": says("rustup"),
    ".local/share/uv/python/cpython/bin/python": says("uv-python"),
    ".local/share/pnpm/pnpm": runs(`${HOME}/.local/share/pnpm/.tools/pnpm`),
    ".local/share/pnpm/.tools/pnpm": says("pnpm"),
    "bin/go": { link: "../sdk/go/bin/go" },
    "sdk/go/bin/go": runs(`${HOME}/sdk/go/pkg/tool/compile`),
    "sdk/go/pkg/tool/compile": says("go"),
    "bin/uvx": says(SECRET),
    "miniforge/bin/jq": runs(`${HOME}/miniforge/lib/libjq`),
    "miniforge/lib/libjq": says("jq"),
    "bin/poetry": { link: "../.local/share/pypoetry/venv/bin/poetry" },
    ".local/share/pypoetry/venv/pyvenv.cfg": "",
    ".local/share/pypoetry/venv/bin/poetry": runs(`${HOME}/.local/share/pypoetry/venv/bin/python`),
    ".local/share/pypoetry/venv/bin/python": { link: `${HOME}/sdk/python/bin/python3.12` },
    "sdk/python/bin/python3.12": runs(`${HOME}/sdk/python/lib/python3.12/os.py`),
    "sdk/python/lib/python3.12/os.py": says("poetry"),
    ...Object.fromEntries(
      Object.entries(ARCHIVES).flatMap(([name, needed]) => [
        [`bin/${name}`, { link: `../sdk/${name}/bin/${name}` }],
        [`sdk/${name}/bin/${name}`, runs(`${HOME}/sdk/${name}/${needed}`)],
        [`sdk/${name}/${needed}`, says(name)],
        [`sdk/${name}/conf/settings.xml`, SECRET],
        [`sdk/${name}/init.d/login.gradle`, SECRET],
      ]),
    ),
    ...Object.fromEntries(
      [
        [".npmrc", ".netrc", ".ssh/id_ed25519", "bin/deploy", ".local/bin/deploy", `${NVM}/etc/npmrc`],
        [`${NVM}/lib/node_modules/npm/npmrc`, ".pyenv/versions/3.12.0/pip.conf", ".pyenv/.git/config"],
        [".cargo/credentials.toml", ".cargo/config.toml", ".local/share/uv/credentials/credentials.toml"],
        [".local/share/pnpm/store/private", "go/pkg/mod/private"],
        [".condarc", "conda-meta/state", "envs/other/lib/key", "pkgs/urls.txt", "pip.conf", "ssl/private/key"]
          .concat("etc/conda/activate.d/login.sh", "opt/maven/conf/settings.xml")
          .map((path) => `miniforge/${path}`),
      ]
        .flat()
        .map((path) => [path, SECRET]),
    ),
  });
  mkdirSync(join(HOME, ".local/bin"), { recursive: true });
  copyFileSync("/bin/echo", join(HOME, ".local/bin/uv"));
  const bins = [
    `${NVM}/bin`,
    ".pyenv/shims",
    ".cargo/bin",
    ".local/bin",
    ".local/share/pnpm",
    "bin",
    "miniforge/bin",
  ];
  return { HOME, PATH: bins.map((bin) => join(HOME, bin)).join(":") };
}

const USE_ALL = "node; yarn; python3; cargo; uv uv; $UV_PYTHON_INSTALL_DIR/cpython/bin/python; pnpm; go";

test.each(["bubblewrap", "none"])("toolchains under the operator's home work with %s", async (kind) => {
  const sandbox = await sandboxWith({ kind }, makeHome());
  expect((await sandbox.run(shell(USE_ALL))).log).toBe("nvm\nyarn\npyenv\nrustup\nuv\nuv-python\npnpm\ngo\n");
  const others = [...Object.keys(ARCHIVES), "poetry", "jq"];
  expect((await sandbox.run(shell(others.join("; ")))).log).toBe(`${others.join("\n")}\n`);
  expect(await Promise.all(["uv", "cargo", "sh"].map(sandbox.hasProgram))).toEqual([true, true, true]);
  expect(await sandbox.hasProgram("no-such-tool")).toBe(false);
});

test("toolchains are read-only, nothing that lies beside them is there, and an internal launch has none", async () => {
  const host = makeHome();
  const sandbox = await sandboxWith({}, host);
  const look = `grep -rl -e ${SECRET} -e 'echo rustup' ${host.HOME}; find ${host.HOME} -type f -writable`;
  expect((await sandbox.run(shell(look))).log).toBe(`${host.HOME}/.rustup/toolchains/stable/bin/cargo\n`);
  expect(await sandbox.hasProgram("deploy")).toBe(false);
  expect((await sandbox.run(shell(`test -e ${host.HOME}`, { internal: true }))).ending.code).toBe(1);
});

test("a variable that names the whole home, or a hidden folder, brings in nothing", async () => {
  const host = makeHome();
  const hidden = [join(host.HOME, ".rustup")];
  const HOME = join(folder(), "link");
  symlinkSync(host.HOME, HOME);
  const sandbox = await sandboxWith({ hidden }, { ...host, HOME, UV_PYTHON_INSTALL_DIR: host.HOME });
  const look = `grep -rl -e ${SECRET} -e 'echo rustup' -e 'echo nvm' ${host.HOME}`;
  expect((await sandbox.run(shell(look))).log).toBe(`${host.HOME}/${NVM}/bin/node\n`);
});

test.each(["node_modules", "node_modules/.bin", "."])(
  "the programs of a mounted %s are on PATH",
  async (part) => {
    const root = folder({
      "node_modules/.bin/lint": { link: "../lint/cli" },
      "node_modules/lint/cli": says("linted"),
    });
    const PATH = part === "." ? join(root, "node_modules/.bin") : "";
    const sandbox = await sandboxWith({ mounts: [join(root, part)] }, { PATH });
    expect((await sandbox.run(shell("lint"))).log).toBe("linted\n");
  },
);

test("the folder that npm adds for Coppice's own packages stays off PATH, even inside a mount", () => {
  const root = fileURLToPath(new URL("../..", import.meta.url));
  const PATH = join(root, "node_modules/.bin");
  expect(buildSearchPath({ PATH }, [root])).not.toContain(PATH);
});

test.each(["bubblewrap", "none"])(
  "with %s, a harness runs on the worker's Node, and its commands on the repository's",
  async (kind) => {
    const tools = folder({ node: says("v12") });
    const source = `console.log(process.version, String(require("child_process").execSync("node -v")).trim())`;
    const PATH = folder({
      plain: `#!/usr/bin/env node\n${source}`,
      flags: `#!/usr/bin/env -S node --expose-gc\ngc(); ${source}`,
    });
    const sandbox = await sandboxWith({ kind }, { PATH });
    for (const name of ["plain", "flags"]) {
      const launch = shell("", { command: [name], mountProgram: true, path: [tools] });
      launch.mounts.extra.push({ source: tools, target: tools });
      expect((await sandbox.run(launch)).log).toBe(`${process.version} v12\n`);
    }
  },
);

test("a Node on PATH that cannot start in the sandbox is reported as the sandbox opens", async () => {
  const elsewhere = folder({ libnode: says("v22") });
  const prefix = folder({ "bin/node": runs(`${elsewhere}/libnode`), "lib/node_modules/.keep": "" });
  const host = { PATH: join(prefix, "bin") };
  await expect(sandboxWith({}, host)).rejects.toThrow(
    new RegExp(`${prefix}/bin/node does not start in it: .*libnode.* to .mounts. in server.yml`),
  );
  expect((await sandboxWith({ mounts: [elsewhere] }, host)).confined).toBe(true);
});
