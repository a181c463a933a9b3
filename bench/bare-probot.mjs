// The baseline of `webhooks` and `memory`: Probot with a handler that does nothing. It prints its port.
import { createServer } from "node:http";
import { createNodeMiddleware, Probot } from "probot";

const {
  APP_ID: appId,
  PRIVATE_KEY: privateKey,
  WEBHOOK_SECRET: secret,
  GITHUB_API_URL: baseUrl,
} = process.env;
const probot = new Probot({ appId, privateKey, secret, baseUrl, logLevel: "error" });
const middleware = await createNodeMiddleware((app) => app.onAny(() => {}), { probot });
const server = createServer((request, response) => void middleware(request, response));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
