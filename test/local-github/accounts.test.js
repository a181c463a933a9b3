import { generateKeyPairSync } from "node:crypto";
import { Probot } from "probot";
import { expect, onTestFinished, vi } from "vitest";
import { jwt, test } from "./fixtures.js";

test("Probot signs in as the App and writes as its bot", async ({ github, as, shop }) => {
  const { appId, privateKey, apiUrl: baseUrl } = github;
  const probot = new Probot({ appId, privateKey, baseUrl, secret: github.webhookSecret, logLevel: "fatal" });
  const app = await probot.auth();
  const where = { owner: "maintainer", repo: "shop" };
  expect((await app.rest.apps.getAuthenticated()).data.slug).toBe("coppice");
  const octokit = await probot.auth((await app.rest.apps.getRepoInstallation(where)).data.id);

  const { data: issue } = await octokit.rest.issues.create({ ...where, title: "Hello" });
  expect(issue.user).toMatchObject({ login: "coppice[bot]", type: "Bot" });
  expect((await as.nobody("GET /users/coppice%5Bbot%5D")).id).toBe(issue.user.id);
  const repos = await octokit.paginate("GET /installation/repositories");
  expect(repos.map(({ id }) => id)).toEqual([shop.repo.id]);

  const branch = "feat(x)/#1,a+b@c%41";
  await octokit.rest.git.createRef({ ...where, ref: `refs/heads/${branch}`, sha: shop.first });
  expect((await octokit.rest.repos.getBranch({ ...where, branch })).data.name).toBe(branch);
  expect((await octokit.rest.checks.listForRef({ ...where, ref: branch })).data.total_count).toBe(0);
  expect((await octokit.rest.git.deleteRef({ ...where, ref: `heads/${branch}` })).status).toBe(204);
});

test("a JWT needs the App's key, its id and a life of at most ten minutes", async ({ github, as }) => {
  const now = Math.floor(Date.now() / 1000);
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const bad = [
    jwt({ appId: github.appId, privateKey }),
    jwt(github, { iss: 1 }),
    jwt(github, { exp: now - 1 }),
    jwt(github, { exp: now + 700 }),
    as.coppice.token,
  ];
  for (const token of bad) expect(await as.token(token).status("GET /app")).toBe(401);
  expect(await as.app.status("GET /installation/repositories")).toBe(401);
  expect(await as.coppice.status("GET /user")).toBe(403);
  expect((await as.triager("GET /user")).login).toBe("triager");
});

test("an installation token lasts an hour, or until a test expires it", async ({ github, as, shop }) => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 59 * 60_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await as.coppice.status("GET")).toBe(200);
  vi.setSystemTime(Date.now() + 2 * 60_000);
  expect(await as.coppice.status("GET")).toBe(401);
  vi.useRealTimers();

  github.expireTokens();
  expect(await as.coppice.status("GET")).toBe(401);
  await expect(shop.git("push", shop.remote(as.coppice), "HEAD:late")).rejects.toThrow(
    "Authentication failed",
  );
  await shop.git("push", shop.remote(await as.mint()), "HEAD:late");
  expect(await as.token(github.otherBotToken).status("GET")).toBe(200);
});

test("a token can be narrowed and never widened", async ({ as, shop }) => {
  const secret = await as.maintainer("POST /user/repos", { name: "secret", private: true });
  const reader = await as.mint({ repository_ids: [shop.repo.id], permissions: { contents: "read" } });
  expect(await reader.status(`GET /repositories/${secret.id}`)).toBe(404);
  expect(await as.coppice.status(`GET /repositories/${secret.id}`)).toBe(200);
  expect(await reader.status("POST issues", { title: "No" })).toBe(403);
  await expect(shop.git("push", shop.remote(reader), "HEAD:no")).rejects.toThrow("403");
  await expect(as.mint({ permissions: { administration: "write" } })).rejects.toThrow("422");
  await expect(as.mint({ repository_ids: [1] })).rejects.toThrow("422");
});

test("triage shows as read, and a stranger reads only what is public", async ({ as, shop }) => {
  const of = (login) => as.coppice(`GET collaborators/${login}/permission`);
  expect(await of("maintainer")).toMatchObject({ permission: "admin", role_name: "admin" });
  expect(await of("triager")).toMatchObject({ permission: "read", role_name: "triage" });
  expect(await of("stranger")).toMatchObject({ permission: "read", role_name: "read" });
  await expect(of("unheard-of")).rejects.toThrow("404");

  await as.maintainer("PATCH", { private: true });
  expect((await of("stranger")).permission).toBe("none");
  expect(await as.stranger.status("GET")).toBe(404);
  await expect(shop.git("ls-remote", shop.remote(as.stranger))).rejects.toThrow("not found");
  await expect(shop.git("ls-remote", shop.repo.clone_url)).rejects.toThrow("could not read Username");

  await as.maintainer("PUT collaborators/stranger", { permission: "maintain" });
  expect(await of("stranger")).toMatchObject({ permission: "write", role_name: "maintain" });
});
