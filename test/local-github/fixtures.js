import { execFile } from "node:child_process";
import { sign } from "node:crypto";
import { mkdirSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { test as base, expect } from "vitest";
import { startGitHub } from "../../demo/github/start.ts";
import { writeFiles } from "../support/files.js";
import { findApiMismatches } from "../support/openapi.js";

export function jwt({ appId, privateKey }, claims = {}) {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { alg: "RS256", typ: "JWT" },
    { iss: appId, iat: now - 60, exp: now + 540, ...claims },
  ];
  const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${text}.${sign("sha256", Buffer.from(text), privateKey).toString("base64url")}`;
}

/** `client("POST issues", body)` is about maintainer/shop; `client("GET /user")` is not. */
export function clientFor(github, token) {
  async function call(route, body, headers = {}) {
    const [method, path = ""] = route.split(" ");
    const full = path.startsWith("/") ? path : `/repos/maintainer/shop${path && "/"}${path}`;
    const reply = await fetch(github.apiUrl + full, {
      method,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers },
      ...(body && { body: JSON.stringify(body) }),
    });
    const isJson = reply.headers.get("Content-Type")?.includes("json");
    return {
      status: reply.status,
      headers: reply.headers,
      data: await (isJson ? reply.json() : reply.text()),
    };
  }
  async function ok(route, body) {
    const { status, data } = await call(route, body);
    if (status >= 300) throw new Error(`${route}: ${status} ${JSON.stringify(data)}`);
    return data;
  }
  const status = async (route, body) => (await call(route, body)).status;
  return Object.assign(ok, { call, status, token });
}

/** The ids of the App's deliveries, newest first. They are too large for `JSON.parse`. */
export async function attemptIds(github, { token }) {
  const headers = { Authorization: `Bearer ${token}` };
  const reply = await fetch(`${github.apiUrl}/app/hook/deliveries`, { headers });
  return Array.from((await reply.text()).matchAll(/"id":(\d+)/g), ([, id]) => id);
}

/** One shell runs all of these, since a shell starts a program at a fraction of what this large process pays. */
const COMMIT = 'git add --all; git commit --quiet --message "$1"; git rev-parse HEAD';

function createCheckout(directory, remote) {
  writeFiles(directory, {
    ".git/HEAD": "ref: refs/heads/trunk\n",
    ".git/config": `[user]
      name = maintainer
      email = maintainer@example.com
    [maintenance]
      auto = false
    [remote "origin"]
      url = ${remote}
      fetch = +refs/heads/*:refs/remotes/origin/*\n`,
  });
  for (const folder of ["objects", "refs"]) mkdirSync(join(directory, ".git", folder));
  const env = { PATH: process.env.PATH, HOME: directory, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" };
  const run = async (program, ...args) =>
    (await promisify(execFile)(program, args, { cwd: directory, env })).stdout.trim();
  const writeThen =
    (script) =>
    (files, message = `Write ${Object.keys(files)[0]}`) => {
      writeFiles(directory, files);
      return run("sh", "-ec", script, "sh", message);
    };
  return {
    git: (...args) => run("git", ...args),
    commit: writeThen(COMMIT),
    push: writeThen(`${COMMIT}; git push --quiet origin HEAD`),
  };
}

export const bareTest = base.extend({
  /** Those of `startGitHub`. */
  options: {},

  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
  async directory({}, use) {
    const directory = await mkdtemp(join(tmpdir(), "local-github-"));
    await use(directory);
    await rm(directory, { recursive: true });
  },

  /** Some tests send bad requests on purpose. Whatever was accepted, said or delivered must conform. */
  async github({ directory, options }, use) {
    const github = await startGitHub({ directory: join(directory, "github"), ...options });
    // These tests call as the App, and try nothing again.
    github.setLag({ tokens: 0, refs: 0 });
    await use(github);
    await github.close();
    const accepted = github.exchanges.filter(({ status }) => status < 400);
    const refused = github.exchanges.filter(({ status }) => status >= 400);
    expect
      .soft([
        ...findApiMismatches({ exchanges: accepted, deliveries: github.deliveries }),
        ...findApiMismatches({ exchanges: refused, deliveries: [] }).filter(
          (fault) => !fault.includes(" request: "),
        ),
      ])
      .toEqual([]);
  },
});

export const test = bareTest.extend({
  async as({ github }, use) {
    const token = (value) => clientFor(github, value);
    const app = token(jwt(github));
    const [{ id }] = await app("GET /app/installations");
    const mint = async (request) =>
      token((await app(`POST /app/installations/${id}/access_tokens`, request)).token);
    const people = Object.entries(github.tokens).map(([login, value]) => [login, token(value)]);
    const bots = {
      coppice: await mint(),
      other: token(github.otherBotToken),
      actions: token(github.actionsToken),
    };
    await use({ ...Object.fromEntries(people), ...bots, nobody: token(), app, token, mint });
  },

  /** The public repository maintainer/shop, with one commit on `trunk`, and the maintainer's checkout of it. */
  shop: [
    async ({ github, directory, as }, use) => {
      const repo = await as.maintainer("POST /user/repos", { name: "shop" });
      const remote = ({ token }, url = repo.clone_url) => url.replace("://", `://x-access-token:${token}@`);
      const checkout = createCheckout(join(directory, "checkout"), remote(as.maintainer));
      const first = await checkout.push({ "list.txt": "apples\nbread\ncheese\n" });
      let seen = github.deliveries.length;
      await use({
        ...checkout,
        repo,
        first,
        remote,
        async propose(head, files, { base = "trunk", message, ...rest } = {}) {
          await checkout.git("checkout", "-b", head, base);
          await checkout.push(files, message);
          return as.coppice("POST pulls", { title: `Merge ${head}`, head, base, ...rest });
        },
        /** The webhooks since the last call, as `event.action`. */
        takeEvents() {
          const fresh = github.deliveries.slice(seen);
          seen = github.deliveries.length;
          return fresh.map(({ event, payload }) => [event, payload.action].filter(Boolean).join("."));
        },
      });
    },
    { auto: true },
  ],
});
