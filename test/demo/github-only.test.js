import { once } from "node:events";
import { createServer } from "node:net";
import { Octokit } from "@octokit/rest";
import { expect } from "vitest";
import { NOTHING, test } from "./fixtures.js";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** It starts beside the other demos, when the machine is at its busiest. */
const SLOW = { timeout: 180_000 };

test(
  "the local GitHub alone lets a person drive `coppice start` to a PR",
  { timeout: 600_000 },
  async ({ user }) => {
    const port = await freePort();
    const webhookUrl = `http://127.0.0.1:${port}/api/github/webhooks`;
    const github = user.run(["demo", "--github-only", "--webhook-url", webhookUrl]);
    await expect.poll(() => github.log, SLOW).toHaveLength(1);
    const [{ apiUrl, appId, privateKey, webhookSecret, tokens, ...rest }] = github.log;
    expect([Object.keys(tokens), rest]).toEqual([["maintainer", "triager", "stranger"], {}]);

    user.configure();
    const coppice = user.run(["start"], {
      PORT: port,
      GITHUB_API_URL: apiUrl,
      APP_ID: String(appId),
      PRIVATE_KEY: privateKey,
      WEBHOOK_SECRET: webhookSecret,
    });
    await expect.poll(coppice.said, SLOW).toContain(webhookUrl);

    const { repos, issues, pulls } = new Octokit({ baseUrl: apiUrl, auth: tokens.maintainer }).rest;
    const { data } = await repos.createForAuthenticatedUser({ name: "project" });
    const remote = data.clone_url.replace("://", `://maintainer:${tokens.maintainer}@`);
    user.shell(user.repository({ branch: "trunk" }), `git push -q ${remote} trunk`);
    const at = { owner: "maintainer", repo: "project" };
    await issues.create({ ...at, title: "Greet", body: "$ echo hello > hello.txt", labels: ["agent:mine"] });
    await expect
      .poll(async () => (await pulls.list(at)).data, SLOW)
      .toMatchObject([{ title: "Greet", draft: false, base: { ref: "trunk" } }]);

    expect(await coppice.stop()).toBe(0);
    expect(await github.stop()).toBe(0);
    expect(github.lines).toHaveLength(1);
    expect(user.leftBehind()).toEqual(NOTHING);
  },
);
