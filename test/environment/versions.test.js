import { expect, test } from "vitest";
import { resolve } from "./resolve.js";

const tested = { scripts: { test: "t" } };
const wrapper = (name) => `# -1.0-bin.zip\r\ndistributionUrl=https\\://example.com/${name}.zip\r\n`;
const GRADLE = "gradle/wrapper/gradle-wrapper.properties";

test.each([
  [{ ".nvmrc": "\uFEFF# ours\r\n\r\nv20.11.1 # for now\r\n" }, { node: "20.11.1" }],
  [{ ".nvmrc": "lts/iron\n", ".node-version": "22" }, { node: "20" }],
  [{ ".nvmrc": "system", ".node-version": '"22"' }, { node: "22" }],
  [
    { ".python-version": "3.12.1\n3.11\n", ".ruby-version": "ruby-3.3.0", ".bun-version": "1.2" },
    { python: "3.12.1", ruby: "3.3.0", bun: "1.2" },
  ],
  [
    {
      ".tool-versions":
        "nodejs  22.1.0 20.0.0\r\ngolang\t1.22 # x\r\njava temurin-21.0.2+13\r\nterraform 1.5\r\npython ref:main",
    },
    { node: "22.1.0", go: "1.22", java: "21.0.2" },
  ],
  [
    {
      "mise.toml":
        '[tools]\nnode = "lts"\npython = ["3.10", "3.9"]\n"npm:pnpm" = "9"\nrust = { profile = "1", version = "1.80" }',
    },
    { node: "lts", python: "3.10", pnpm: "9", rust: "1.80" },
  ],
  [{ ".config/mise/config.toml": 'tools.go = "prefix:1.22"' }, { go: "1.22" }],
  [{ ".sdkmanrc": "# x\njava=8.0.392-tem\nmaven = 3.9.6" }, { java: "8.0.392", maven: "3.9.6" }],
  [{ ".java-version": "1.8" }, { java: "8" }],
  [{ "rust-toolchain": "1.75.0\n" }, { rust: "1.75.0" }],
  [
    {
      "rust-toolchain.toml": '[toolchain]\nchannel = "stable"',
      "Cargo.toml": 'package.rust-version = "1.70"',
    },
    { rust: "latest" },
  ],
  [
    {
      "rust-toolchain.toml": '[toolchain]\nchannel = "nightly"',
      "Cargo.toml": '[workspace.package]\nrust-version = "1.70"',
    },
    { rust: ">=1.70" },
  ],
  [{ "go.mod": "module a\r\n\r\ngo 1.21.5\r\n" }, { go: ">=1.21.5" }],
  [{ "go.mod": "go 1.21\ntoolchain go1.22.3" }, { go: "1.22.3" }],
  [
    { "package.json": { ...tested, engines: { node: ">= 18", bun: "1", yarn: "1", npm: "*" } } },
    { node: ">=18" },
  ],
  [{ "package.json": { ...tested, engines: { npm: ">=10" } } }, { node: "*", npm: ">=10" }],
  [
    { "package.json": { ...tested, engines: { node: ">=18" }, volta: { node: "22.2.0" } } },
    { node: "22.2.0" },
  ],
  [
    {
      "package.json": { ...tested, engines: [], devEngines: { runtime: [{ name: "node", version: "^24" }] } },
    },
    { node: "^24" },
  ],
  [
    { "package.json": { ...tested, packageManager: `pnpm@9.1.0+sha512.${"0".repeat(256)}` } },
    { node: "*", pnpm: "9.1.0" },
  ],
  [
    { "package.json": tested, "pnpm-lock.yaml": "lockfileVersion: '6.0'" },
    { node: "*", pnpm: "8" },
  ],
  [
    { "package.json": tested, "yarn.lock": "# yarn lockfile v1" },
    { node: "*", yarn: "1" },
  ],
  [
    { "package.json": tested, "yarn.lock": "__metadata:\r\n  version: 6\r\n" },
    { node: "*", yarn: "3" },
  ],
  [
    { "package.json": tested, ".yarnrc.yml": 'yarnPath: ".yarn/releases/yarn-4.4.1.cjs"' },
    { node: "*", yarn: "4.4.1" },
  ],
  [
    { "pyproject.toml": '[project]\nrequires-python = ">=3.9, <4"\n[tool.uv]\nrequired-version = ">=0.5"' },
    { python: ">=3.9 <4", uv: ">=0.5" },
  ],
  [
    {
      "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"',
      "poetry.lock": "# Written by Poetry 1.8.3",
    },
    { python: "^3.10", poetry: "1" },
  ],
  [
    {
      "pom.xml": "<java.version>17</java.version>",
      ".mvn/wrapper/maven-wrapper.properties": wrapper("apache-maven-3.9.6-bin"),
      [GRADLE]: wrapper("gradle-6.3-all"),
    },
    { java: ">=17", maven: "3.9.6" },
  ],
  [
    { "build.gradle": "", [GRADLE]: wrapper("gradle-7.6-all") },
    { java: ">=8 <=17", gradle: "7.6" },
  ],
  [{ "build.gradle.kts": "kotlin { jvmToolchain(21) }" }, { java: "21", gradle: "*" }],
  [
    { "CMakeLists.txt": "cmake_minimum_required(VERSION 2.8.12)\nenable_testing()" },
    { cmake: ">=3.21 <4", make: "*" },
  ],
  [
    { "CMakeLists.txt": "cmake_minimum_required(VERSION 3.28...4.0)\nenable_testing()" },
    { cmake: ">=3.28", make: "*" },
  ],
  [{ "web/package.json": tested, "web/.nvmrc": "22", "docs/.python-version": "3.9" }, { node: "22" }],
  [
    { "package.json": tested, "yarn.lock": "__metadata:\n  version: 8\n" },
    { node: "*", yarn: ">=4 <4.14" },
  ],
  [
    { "package.json": tested, ".yarnrc.yml": "nodeLinker: pnp" },
    { node: "*", yarn: ">=2" },
  ],
])("%j", async (files, tools) => {
  expect((await resolve({}, files)).tools).toEqual(tools);
});
