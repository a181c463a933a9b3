import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect } from "vitest";
import { PATH } from "../../support/coppice.js";
import { writeFiles } from "../../support/files.js";
import { testWith } from "../../support/fixtures.js";
import { waitForCheck } from "../../together/batches.js";
import { archive, digest, SECRET, startOperator } from "./registry.js";

const TOOLS = fileURLToPath(new URL("../../tools/toolchains", import.meta.url));
const json = JSON.stringify;

const operator = await startOperator();
const { home, url, login, served, requests } = operator;
afterAll(() => operator.close());

const programs = {
  pnpm: "node_modules/pnpm/pnpm",
  yarn: "node_modules/yarn/bin/yarn.js",
  uv: "conda/bin/uv",
  go: "conda/bin/go",
  cargo: "conda/bin/cargo",
  rustc: "conda/bin/rustc",
  rustdoc: "conda/bin/rustdoc",
};
for (const [name, path] of Object.entries(programs)) {
  if (!existsSync(join(TOOLS, path)))
    throw new Error(`${name} is missing. Run script/bootstrap --all-test-tools.`);
  writeFiles(home, { [`.local/bin/${name}`]: { link: join(TOOLS, path) } });
}
writeFiles(home, {
  ".config/uv/uv.toml": `[[index]]\nurl = "${login}/simple"\ndefault = true\n`,
  ".config/pip/pip.conf": `[global]\nindex-url = ${login}/simple\n`,
  ".config/go/env": `GOPROXY=${operator.nearLogin}/go\nGOSUMDB=off\n`,
  ".cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[registries.ours]\nindex = "sparse+${url}/crates/"\ntoken = "${SECRET}"\n`,
});

const WHEEL = "greeting-1.0.0-py3-none-any.whl";
served.set("/simple/greeting/", `<!DOCTYPE html><a href="/${WHEEL}">${WHEEL}</a>`);
served.set(
  `/${WHEEL}`,
  archive("zip", {
    "greeting.py": 'WORD = "hello"\n',
    "greeting-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0.0\n",
    "greeting-1.0.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greeting-1.0.0.dist-info/RECORD": "greeting.py,,\n",
  }),
);

const crate = archive("tar", {
  "greeting-1.0.0/Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
  "greeting-1.0.0/src/lib.rs": 'pub const WORD: &str = "hello";\n',
});
served.set("/crates/config.json", json({ dl: `${url}/crate` }));
served.set("/crate/greeting/1.0.0/download", crate);
served.set(
  "/crates/gr/ee/greeting",
  json({ name: "greeting", vers: "1.0.0", deps: [], features: {}, cksum: digest("sha256", crate) }),
);

const MODULE = "example.com/greeting";
const goMod = `module ${MODULE}\n`;
const goFiles = {
  [`${MODULE}@v1.0.0/go.mod`]: goMod,
  [`${MODULE}@v1.0.0/word.go`]: 'package greeting\n\nconst Word = "hello"\n',
};
const goSum = (files) =>
  `h1:${digest(
    "sha256",
    Object.entries(files)
      .map(([name, text]) => `${digest("sha256", text)}  ${name}\n`)
      .join(""),
    "base64",
  )}`;
served.set(`/go/${MODULE}/@v/v1.0.0.info`, json({ Version: "v1.0.0" }));
served.set(`/go/${MODULE}/@v/v1.0.0.mod`, goMod);
served.set(`/go/${MODULE}/@v/v1.0.0.zip`, archive("zip", goFiles));

const test = testWith({ env: { HOME: home, PATH: `${home}/.local/bin:${PATH}` } });

const workspace = {
  "packages/words/package.json": json({
    name: "words",
    version: "1.0.0",
    dependencies: { greeting: "1.0.0" },
  }),
  "packages/words/index.js": 'module.exports = require("greeting");\n',
  "packages/app/test.js": 'require("node:assert").equal(require("words"), "hello");\n',
};
const app = (range) => ({
  "packages/app/package.json": json({
    name: "app",
    version: "1.0.0",
    scripts: { test: "node test.js" },
    dependencies: { words: range },
  }),
});
const python = {
  "app.py": "from greeting import WORD\n",
  "tests/test_app.py": `import unittest, app
class Words(unittest.TestCase):
    def test_word(self): self.assertEqual(app.WORD, "hello")
`,
};

const PROJECTS = {
  "an npm workspace": {
    files: {
      "package.json": json({ workspaces: ["packages/*"], scripts: { test: "npm test --workspace app" } }),
      ...workspace,
      ...app("1.0.0"),
    },
    source: "packages/words/index.js",
    detected: ["npm install --no-package-lock", "npm test"],
  },
  "a pnpm workspace": {
    files: {
      "package.json": json({ private: true }),
      "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
      ...workspace,
      ...app("workspace:*"),
    },
    source: "packages/words/index.js",
    detected: ["pnpm install --no-frozen-lockfile", "pnpm --recursive test"],
    lock: ["pnpm-lock.yaml", "pnpm install --frozen-lockfile"],
  },
  "a Yarn 1 workspace": {
    files: {
      "package.json": json({ private: true, packageManager: "yarn@1.22.22", workspaces: ["packages/*"] }),
      ...workspace,
      ...app("1.0.0"),
    },
    source: "packages/words/index.js",
    detected: ["yarn install --no-lockfile", "yarn workspace app test"],
  },
  "a Yarn 4 workspace": {
    files: {
      "package.json": json({ private: true, packageManager: "yarn@4.18.1", workspaces: ["packages/*"] }),
      ".yarnrc.yml": `yarnPath: ${realpathSync(`${TOOLS}/node_modules`)}/@yarnpkg/cli-dist/bin/yarn.js\n`,
      ...workspace,
      ...app("workspace:*"),
    },
    source: "packages/words/index.js",
    detected: ["yarn install --no-immutable", "yarn workspace app test"],
    lock: ["yarn.lock", "yarn install --immutable"],
  },
  "a uv project": {
    files: {
      "pyproject.toml": `[project]\nname = "app"\nversion = "1.0.0"\nrequires-python = ">=3.8"\ndependencies = ["greeting"]\n[tool.uv]\npackage = false\n`,
      ...python,
    },
    source: "app.py",
    detected: ["uv sync", "uv run --no-sync python -m unittest discover -s tests"],
    lock: ["uv.lock", "uv sync"],
  },
  "a pip project with a Makefile": {
    files: {
      "requirements.txt": "greeting\n",
      Makefile: "test:\n\tpython -m unittest discover -s tests\n",
      ...python,
    },
    source: "app.py",
    detected: [
      "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
      ". .venv/bin/activate && make test",
    ],
  },
  "a Cargo project": {
    files: {
      "Cargo.toml": `[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreeting = "1"\n`,
      "src/lib.rs": '#[test]\nfn word() { assert_eq!(greeting::WORD, "hello"); }\n',
    },
    source: "src/lib.rs",
    detected: ["cargo fetch", "cargo test --workspace"],
    lock: ["Cargo.lock", "cargo fetch --locked"],
  },
  "a Go workspace": {
    files: {
      "go.work": "go 1.21\n\nuse ./app\n",
      "app/go.mod": `module app\n\ngo 1.21\n\nrequire ${MODULE} v1.0.0\n`,
      "app/go.sum": `${MODULE} v1.0.0 ${goSum(goFiles)}\n${MODULE} v1.0.0/go.mod ${goSum({ "go.mod": goMod })}\n`,
      "app/app.go": `package app\n\nimport "${MODULE}"\n\nconst Word = greeting.Word\n`,
      "app/app_test.go": 'package app\n\nimport "testing"\n\nfunc TestWord(t *testing.T) { t.Log(Word) }\n',
    },
    source: "app/app.go",
    detected: ["go mod download", "go test $(go list -m -f '{{.Dir}}/...')"],
  },
  "a project with only a Makefile": {
    files: { Makefile: "check:\n\tsh app.sh\n", "app.sh": "true\n" },
    source: "app.sh",
    detected: [undefined, "make check"],
  },
};

test.for(Object.keys(PROJECTS))(
  "with no config, %s reaches a green PR, which broken code turns red",
  { timeout: 300_000 },
  async (name, { newRepo }) => {
    const { files, source, detected, lock } = PROJECTS[name];
    const [setup, verify] = detected;
    const repo = await newRepo({ config: null, files });
    const issue = await repo.labelIssue("Add a note");
    const turn = await issue.turn();
    const lockfile = lock && (await turn.sh(`cat ${lock[0]}`));
    expect(await turn.sh(`env; cat /.cargo/config.toml ${home}/.npmrc || true`)).not.toContain(SECRET);
    await turn.does(`${verify} && echo hello > note.txt`);
    const pull = await issue.pull();

    const status = await issue.shows("Checks pass.");
    expect(status).toContain(`${setup ? `Setup: \`${setup}\`. ` : ""}Verify: \`${verify}\`.`);
    expect(await pull.check()).toMatchObject({ conclusion: "success" });
    expect(await pull.files()).toEqual(["note.txt"]);
    // The worker itself may log in, to install a package manager.
    const fromSandbox = requests.filter((request) => !/\/npm\/(@yarnpkg|yarn|pnpm)\b/.test(request.url));
    expect(fromSandbox.filter(({ authorization }) => authorization)).toEqual([]);

    await waitForCheck(pull, "Tests pass when merged");

    // Most projects commit their lockfile, and the install must accept it.
    const locked = lock ? { [lock[0]]: `${lockfile}\n` } : {};
    await repo.push({
      ".github/coppice.yml": "autofix: { rounds: 0 }\ntogether: { enabled: false }\n",
      ...locked,
    });
    expect(await pull.reply()).toContain("Testing PRs together is turned off here");
    await pull.push({ [source]: "not code (\n", ...locked });
    expect(await issue.shows("Checks failed.")).toContain(lock?.[1] ?? verify);
    expect((await pull.get()).body).toContain(`| \`${verify}\` | **failed**`);
  },
);
