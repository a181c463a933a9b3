import { once } from "node:events";

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createNodeMiddleware, Webhooks } from "@octokit/webhooks";
import { expect } from "vitest";
import { parse } from "yaml";
import { startGitHub } from "../../demo/github/start.ts";
import { checkApp } from "../../src/cli/commands/doctor/app.ts";
import { WEBHOOK_PATH } from "../../src/web/links.ts";
import { test as base } from "./doctor-fixtures.js";

export const APP_YML = parse(readFileSync(new URL("../../app.yml", import.meta.url), "utf8"));
export const getFaults = (findings) => findings.filter(({ level }) => level !== "fine");
export const fault = (level, text, fix = /./) => ({
  level,
  text: expect.stringMatching(text),
  fix: expect.stringMatching(fix),
});

export const test = base.extend({
  /** A local GitHub whose webhooks go to the middleware that Coppice uses. `/wrong` has another secret. */
  async app({ directory }, use) {
    const github = await startGitHub({ directory: join(directory, "github") });
    const log = { debug() {}, info() {}, warn() {}, error() {} };
    const listen = (secret, path) => createNodeMiddleware(new Webhooks({ secret, log }), { path, log });
    const [right, wrong] = [
      listen(github.webhookSecret, WEBHOOK_PATH),
      listen("other", `/wrong${WEBHOOK_PATH}`),
    ];
    const server = createServer(async (request, response) => {
      if (request.url === "/down") request.socket.destroy();
      else if (!(await right(request, response)) && !(await wrong(request, response)))
        response.writeHead(404).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const sendWebhooksTo = (path) => github.setWebhookUrl(`http://127.0.0.1:${server.address().port}${path}`);
    sendWebhooksTo(WEBHOOK_PATH);
    const { apiUrl, appId: id, privateKey, webhookSecret } = github;
    const env = { apiUrl, app: { id, privateKey }, webhookSecret, variables: {} };
    await use({
      github,
      env,
      async deliver(guid, path) {
        sendWebhooksTo(path);
        await github.redeliver({ id: guid, event: "ping", payload: {} });
        sendWebhooksTo(WEBHOOK_PATH);
      },
      faults: async (changes) => getFaults(await checkApp({ ...env, ...changes }, APP_YML)),
    });
    server.close();
    await github.close();
  },
});
