import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { readEnvironment } from "../../src/config/environment.ts";
import { ConfigError } from "../../src/config/error.ts";
import { loadServerConfig } from "../../src/config/load.ts";

const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
const pem = rsa.privateKey.export({ type: "pkcs1", format: "pem" });
const notRsa = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });

let cwd;
beforeEach(() => void (cwd = mkdtempSync(join(tmpdir(), "coppice-config-"))));
afterEach(() => rmSync(cwd, { recursive: true }));

test("with nothing set, or only empty values, the server stays on loopback", () => {
  expect(readEnvironment({ HOME: "/home/a", PORT: "", APP_ID: " ", REDIS_URL: "" }, cwd)).toEqual({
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
  expect(readEnvironment({ HOME: "/home/a", ...env }, cwd)).toMatchObject(expected);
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
  expect(readEnvironment({ PORT: "2", WEBHOOK_SECRET: "" }, cwd)).toMatchObject({
    home: join(cwd, "d"),
    port: 2,
    webhookSecret: "s",
    app: { id: 7, privateKey: pem },
    secretFiles: [join(cwd, ".env"), join(cwd, "k.pem")],
    variables: { PORT: "2", ONLY_HERE: "1" },
  });
  expect(process.env.ONLY_HERE).toBeUndefined();
});

test("a folder named .env is not ours", () => {
  mkdirSync(join(cwd, ".env"));
  expect(readEnvironment({}, cwd).secretFiles).toEqual([]);
});

test.each([
  ["PEM", pem],
  ["PEM with \\n", pem.replaceAll("\n", "\\n")],
  ["PEM on one line, in quotes", `"${pem.replaceAll("\n", " ")}"`],
  ["base64", Buffer.from(pem).toString("base64")],
])("the key may be %s", (_, PRIVATE_KEY) => {
  expect(readEnvironment({ APP_ID: "7", PRIVATE_KEY }, cwd).app).toEqual({ id: 7, privateKey: pem });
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
  const read = () => readEnvironment(env, cwd);
  expect(read).toThrow(ConfigError);
  expect(read).toThrow(problem);
  expect(read).toThrow(expect.objectContaining({ message: expect.not.stringMatching(/hunter2|MII/) }));
});

test("all mistakes come at once", () => {
  expect(() => readEnvironment({ PORT: "x", APP_ID: "7" }, cwd)).toThrow(/^PORT .*\nPRIVATE_KEY .*$/);
});

test("server.yml is optional, but not ignored when it is wrong or unreadable", async () => {
  const file = join(cwd, "server.yml");
  expect(await loadServerConfig(join(cwd, "not-yet"))).toMatchObject({ sandbox: "bubblewrap" });
  writeFileSync(file, "concurrency: 7\n");
  expect(await loadServerConfig(cwd)).toMatchObject({ concurrency: 7 });
  writeFileSync(file, "\nsandbx: none\n");
  await expect(loadServerConfig(cwd)).rejects.toThrow(`${file}:2: \`sandbx\``);
  rmSync(file);
  mkdirSync(file);
  await expect(loadServerConfig(cwd)).rejects.toThrow(`${file} cannot be read`);
});
