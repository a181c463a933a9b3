import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { readEnvConfig } from "../../src/config/env/env-config.ts";
import { ConfigError } from "../../src/text/errors.ts";

const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
const pem = String(rsa.privateKey.export({ type: "pkcs1", format: "pem" }));
const notRsa = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });

let cwd;
beforeEach(() => void (cwd = mkdtempSync(join(tmpdir(), "coppice-config-"))));
afterEach(() => rmSync(cwd, { recursive: true }));

test("with nothing set, or only empty values, the server stays on loopback", () => {
  expect(readEnvConfig({ HOME: "/home/a", PORT: "", APP_ID: " ", REDIS_URL: "" }, cwd)).toEqual({
    home: "/home/a/.local/share/coppice",
    host: "127.0.0.1",
    port: 3000,
    logLevel: "info",
    apiUrl: "https://api.github.com",
    secretFiles: [],
    variables: { HOME: "/home/a" },
  });
});

test.each([
  [{ XDG_DATA_HOME: "/data" }, { home: "/data/coppice" }],
  [{ XDG_DATA_HOME: "data" }, { home: "/home/a/.local/share/coppice" }],
  [{ COPPICE_HOME: "~/c", XDG_DATA_HOME: "/data" }, { home: "/home/a/c" }],
  [{ PORT: "0" }, { port: 0 }],
  [{ HOST: "::" }, { host: "::" }],
  [{ LOG_LEVEL: "DEBUG" }, { logLevel: "debug" }],
  [{ GITHUB_API_URL: "https://example.com/api/v3//" }, { apiUrl: "https://example.com/api/v3" }],
  [{ REDIS_URL: "rediss://:pw@example.com:6380/2" }, { redisUrl: "rediss://:pw@example.com:6380/2" }],
  [{ REDIS_URL: "unix:///run/redis.sock" }, { redisUrl: "unix:///run/redis.sock" }],
])("%j gives %j", (env, expected) => {
  expect(readEnvConfig({ HOME: "/home/a", ...env }, cwd)).toMatchObject(expected);
});

test(".env fills in what the environment leaves unset, and its files count as secret", () => {
  const lines = [
    "PORT=1",
    "WEBHOOK_SECRET=s",
    "APP_ID=7",
    "PRIVATE_KEY_PATH=k.pem",
    "COPPICE_HOME=d",
    "ONLY_HERE=1",
  ];
  writeFileSync(join(cwd, ".env"), lines.join("\r\n"));
  writeFileSync(join(cwd, "k.pem"), pem);
  expect(readEnvConfig({ PORT: "2", WEBHOOK_SECRET: "" }, cwd)).toMatchObject({
    home: join(cwd, "d"),
    port: 2,
    webhookSecret: "s",
    app: { id: 7, privateKey: pem },
    secretFiles: [join(cwd, ".env"), join(cwd, "k.pem")],
    variables: { PORT: "2", ONLY_HERE: "1" },
  });
  expect(process.env.ONLY_HERE).toBeUndefined();
});

test("a folder named .env is ignored", () => {
  mkdirSync(join(cwd, ".env"));
  expect(readEnvConfig({}, cwd).secretFiles).toEqual([]);
});

test.each([
  ["PEM", pem],
  ["PEM with \\n", pem.replaceAll("\n", "\\n")],
  ["PEM on one line, in quotes", `"${pem.replaceAll("\n", " ")}"`],
  ["base64", Buffer.from(pem).toString("base64")],
])("the key may be %s", (_, PRIVATE_KEY) => {
  expect(readEnvConfig({ APP_ID: "7", PRIVATE_KEY }, cwd).app).toEqual({ id: 7, privateKey: pem });
});

test.each([
  ["PORT must be a number", { PORT: "65536" }],
  ["PORT must be a number", { PORT: "hunter2" }],
  ["HOST must be", { HOST: "localhost:3000" }],
  ["LOG_LEVEL must be one of trace", { LOG_LEVEL: "hunter2" }],
  ["GITHUB_API_URL must be", { GITHUB_API_URL: "https://a:hunter2@example.com" }],
  ["REDIS_URL must be", { REDIS_URL: "http://:hunter2@example.com" }],
  ["APP_ID is not a number", { APP_ID: "hunter2", PRIVATE_KEY: pem }],
  ["APP_ID is not set", { PRIVATE_KEY: pem }],
  ["PRIVATE_KEY or PRIVATE_KEY_PATH must be set", { APP_ID: "7" }],
  ["PRIVATE_KEY is not an RSA", { APP_ID: "7", PRIVATE_KEY: pem.slice(0, 900) + pem.slice(-100) }],
  ["PRIVATE_KEY is not an RSA", { APP_ID: "7", PRIVATE_KEY: notRsa }],
  ["PRIVATE_KEY_PATH names no file", { APP_ID: "7", PRIVATE_KEY_PATH: pem }],
])("a mistake says “%s” and shows no secret", (problem, env) => {
  const read = () => readEnvConfig(env, cwd);
  expect(read).toThrow(ConfigError);
  expect(read).toThrow(problem);
  expect(read).toThrow(expect.objectContaining({ message: expect.not.stringMatching(/hunter2|MII/) }));
});

test("all mistakes come at once", () => {
  expect(() => readEnvConfig({ PORT: "x", APP_ID: "7" }, cwd)).toThrow(/^PORT .*\nPRIVATE_KEY .*$/);
});

const base64 = Buffer.from(pem).toString("base64");

function readSaved(saved, env = {}) {
  writeFileSync(join(cwd, ".env"), saved);
  return readEnvConfig({ HOME: cwd, ...env }, cwd);
}

test.each([
  ["in quotes on many lines", `PRIVATE_KEY="${pem}"`],
  ["on many lines with no quotes", `PRIVATE_KEY=${pem}`],
  ["below its name", `PRIVATE_KEY=\n${pem}`],
  ["with \\n, in single quotes", `PRIVATE_KEY='${pem.replaceAll("\n", "\\n")}'`],
  ["with \\\\n", `PRIVATE_KEY="${pem.replaceAll("\n", "\\\\n")}"`],
  ["in curly quotes", `PRIVATE_KEY=“${pem.replaceAll("\n", "\\n")}”`],
  ["as base64", `export PRIVATE_KEY="${base64}"`],
  ["as base64 in lines", `PRIVATE_KEY=${base64.match(/.{1,76}/g).join("\n")}`],
  ["in a UTF-16 file under ~", "PRIVATE_KEY_PATH=~/key.pem"],
])("the key in .env may be %s", (_, line) => {
  writeFileSync(join(cwd, "key.pem"), `\uFEFF${pem}`, "utf16le");
  expect(readSaved(`APP_ID=7\n${line}\nPORT=1\n`)).toMatchObject({
    app: { id: 7, privateKey: pem },
    port: 1,
  });
});

const LINES = [
  "PORT=1",
  "# Ours",
  'export WEBHOOK_SECRET="a #b" # why',
  "OTHER=${THEIRS}#x",
  "source theirs.sh",
];

test.each([
  ["UTF-16", Buffer.from(`\uFEFF${LINES.join("\r\n")}`, "utf16le")],
  ["a byte-order mark and old Mac line ends", `\uFEFF${LINES.join("\r")}`],
  ["curly quotes and no-break spaces", "PORT\u00A0=\t1\u00A0\nWEBHOOK_SECRET=\u00A0“a #b”"],
])(".env may have %s", (_, saved) => {
  expect(readSaved(saved)).toMatchObject({ port: 1, webhookSecret: "a #b" });
});

test("UTF-16 with no byte-order mark is refused by name, as .env and as the key's file", () => {
  const refusal = "UTF-16 with no byte-order mark";
  expect(() => readSaved(Buffer.from("PORT=1\n", "utf16le"))).toThrow(refusal);
  writeFileSync(join(cwd, "key.pem"), pem, "utf16le");
  expect(() => readSaved("APP_ID=7\nPRIVATE_KEY_PATH=key.pem\n")).toThrow(refusal);
});

test.each([
  ["WEBHOOK_SECRET=hunter2#3", "WEBHOOK_SECRET holds a `#`"],
  ['WEBHOOK_SECRET="hunter2\nHOST="::"', "WEBHOOK_SECRET starts with a quote that does not close"],
  ["WEBHOOK_SECRET=hunter2é", "WEBHOOK_SECRET has a character that is not UTF-8"],
  ["COPPICE_HOME=$HOME/hunter2", "COPPICE_HOME holds a `$`"],
  ['OPENAI_API_KEY="$(cat hunter2)"', "OPENAI_API_KEY holds a `$`"],
  ["set PORT=1", "PORT is on a line that cannot be read"],
  ['$env:WEBHOOK_SECRET = "hunter2"', "WEBHOOK_SECRET is on a line that cannot be read"],
  ["PORT=hunter2", "PORT must be a number"],
])("%j in .env is refused with its line, unless the environment sets it", (line, problem) => {
  const saved = Buffer.from(`# Ours\n${line}\n`, "latin1");
  expect(() => readSaved(saved)).toThrow(`${join(cwd, ".env")}:2: ${problem}`);
  expect(() => readSaved(saved)).not.toThrow("hunter2");
  const [name] = problem.split(" ");
  expect(readSaved(saved, { [name]: "5" }).variables[name]).toBe("5");
});
