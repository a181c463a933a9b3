import { realpathSync, mkdirSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { SERVICE_NAMES, TOOL_NAMES } from "../../../src/config/schema/environment.ts";
import { makeMounts } from "../../sandbox/fixtures.js";
import { openTestStore, TOOL_STORE } from "../../support/tool-store.js";
import { NEVER, openCountingSandbox, runWith } from "../tool-fixtures.js";

let context;
beforeAll(async () => {
  mkdirSync(TOOL_STORE, { recursive: true });
  const sandbox = await openCountingSandbox(realpathSync(TOOL_STORE));
  context = { sandbox, store: openTestStore(sandbox) };
});

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

/** The versions are ones that a machine is unlikely to have, so that they come from the store. */
const CASES = [
  {
    tools: { node: "22.17.0", npm: "11.6.0", pnpm: "12.31.0", yarn: "4.19.0" },
    script: "node -v; npm -v; pnpm -v; yarn -v; npm run -s which; dirname $(command -v openssl)",
    files: { "package.json": JSON.stringify({ scripts: { which: "node -v" } }) },
    lines: ["v22.17.0", "11.6.0", "12.31.0", "4.19.0", "v22.17.0", "/usr/bin"],
  },
  {
    tools: { bun: "1.1.45", deno: "2.8.0" },
    script: "bun a.ts; deno run a.ts; bunx --help 2>&1 | head -n 1",
    files: { "a.ts": "const text: string = navigator.userAgent; console.log(text);" },
    lines: ["Bun/1.1.45", "Deno/2.8.0", ...matching(/^Usage: bunx/)],
  },
  ...["1.8.5", "2.5.1"].map((poetry) => ({
    tools: { python: "3.14.8", uv: "0.12.21", poetry },
    script: `python -c 'import ssl, sqlite3'; poetry init -qn --python '>=3.9'; poetry run python -V
      echo 3.14.1 > .python-version; uv venv -q --no-project; .venv/bin/python -V`,
    lines: ["Python 3.14.8", "Python 3.14.8"],
  })),
  {
    tools: { go: "1.26.3" },
    script: "go test -race . | cut -f1; go env GOTOOLCHAIN GOVERSION",
    files: {
      "go.mod": "module small\n\ngo 1.21\n\ntoolchain go1.99.0\n",
      "a_test.go": 'package small\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n',
    },
    lines: ["ok  ", "local", "go1.26.3"],
  },
  {
    tools: { rust: "1.85.1" },
    script:
      "cargo init -q --name small --vcs none; cargo clippy -q; cargo fmt --check; cargo run -q; cargo clippy -V",
    files: { "rust-toolchain.toml": '[toolchain]\nchannel = "1.85.1"\n' },
    lines: ["Hello, world!", ...matching(/^clippy 0\.1\.85/)],
  },
  {
    tools: { java: "21.0.10", maven: "3.9.16", gradle: "8.11.1" },
    script: "javac A.java; java A; mvn -v | grep '^Java'; gradle --version | grep '^Launcher'",
    files: { "A.java": 'class A { public static void main(String[] a) { System.out.println("hello"); } }' },
    lines: ["hello", ...matching(/^Java version: 21\.0\.10/, /21\.0\.10/)],
  },
  {
    tools: { ruby: "3.4.8" },
    script: `gem build -q small.gemspec >&2; mkdir -p vendor/cache; mv *.gem vendor/cache; bundle install --local >&2
      bundle exec ruby -e 'puts RUBY_VERSION, require("small")'`,
    files: {
      Gemfile: 'gem "small"\n',
      "ext/small.c": "void Init_small(void) {}\n",
      "ext/extconf.rb": 'require "mkmf"\ncreate_makefile "small"\n',
      "small.gemspec": `Gem::Specification.new("small", "1.0") do |s|
        s.summary = "small"; s.authors = ["Coppice"]; s.files = Dir["ext/*"]; s.extensions = ["ext/extconf.rb"]
      end`,
    },
    lines: ["3.4.8", "true"],
  },
  {
    tools: { cmake: "3.31.8", ninja: "1.13.1", make: "4.2.1", just: "1.40.0" },
    script: `for generator in Ninja 'Unix Makefiles'; do
        cmake -G "$generator" -B "$generator" >&2; cmake --build "$generator" >&2; ctest --test-dir "$generator" | grep passed
      done; cmake --version | head -n 1; ninja --version; make --version | head -n 1; just --version`,
    files: {
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)\nproject(small C)\nadd_executable(a a.c)\nenable_testing()\nadd_test(NAME a COMMAND a)\n`,
      "a.c": "int main(void) { return 0; }\n",
    },
    lines: [...matching(/^100%/, /^100%/), "cmake version 3.31.8", "1.13.1", "GNU Make 4.2.1", "just 1.40.0"],
  },
];

const SERVERS = [
  {
    name: "postgres",
    version: "16.14",
    script: `initdb -D data >&2; pg_ctl -D data -o '-k /tmp' -w start >&2; psql -h /tmp -Atc 'show server_version' postgres`,
  },
  {
    name: "redis",
    version: "8.8.0",
    script: `redis-server >&2 & until redis-cli ping >&2; do sleep 0.1; done; redis-cli info | grep redis_version`,
  },
  {
    name: "mysql",
    version: "8.4.2",
    script: `mysqld --no-defaults --initialize-insecure --datadir=$PWD/data; mysqld --no-defaults --datadir=$PWD/data &
      until mysqladmin -uroot ping >&2; do sleep 0.1; done; mysql -uroot -Nse 'select version()'`,
  },
];

test("every tool and service has a case here", () => {
  const covered = [...CASES.flatMap(({ tools }) => Object.keys(tools)), ...SERVERS.map(({ name }) => name)];
  expect(new Set(covered)).toEqual(
    new Set([...TOOL_NAMES.filter((name) => name !== "chromium"), ...SERVICE_NAMES]),
  );
});

test.for(CASES.map((one) => [Object.entries(one.tools).flat().join(" "), one]))(
  "%s: each works read-only in the sandbox",
  async ([, { tools, script, files, lines }]) => {
    expect(await runWith(context, tools, script, files)).toEqual(lines);
  },
);

test.for(SERVERS)("$name $version answers its own client", async ({ name, version, script }) => {
  const { path, folders, env } = await context.store.provide(name, version, NEVER);
  const { stdout, log } = await context.sandbox.run({
    command: ["sh", "-ec", script],
    mounts: { ...makeMounts(), extra: folders.map((source) => ({ source, target: source })) },
    limits: { time: 200_000 },
    path,
    env,
  });
  expect({ stdout, log }).toMatchObject({ stdout: expect.stringContaining(version) });
});
