import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { resolveCredentials } from "../../src/agents/accounts.ts";
import { command } from "../../src/agents/drivers/command.ts";
import { startModelProxy } from "../../src/agents/model-proxy/proxy.ts";
import { harnessSchema } from "../../src/config/schema/harnesses.ts";
import { serve } from "../sandbox/fixtures.js";

export const SECRET = "sk-Zq81mPw4Lx07VbN5cRt2Hy96";

export const ROUTES = {
  anthropic: "/v1/messages",
  openai: "/v1/responses",
  gemini: "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
};

export const sse = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");

/** An API's answer: text as it is, and anything else as JSON. */
export const reply =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));

export const SUCCESS = reply({ usage: { input_tokens: 10, output_tokens: 5 } });

/** An API that gives its answers in turn, and the last one from then on. `bodies` are those of its requests. */
export async function startApi(...answers) {
  const bodies = [];
  const api = await serve(async (request, response) => {
    bodies.push(await json(request));
    (answers[bodies.length - 1] ?? answers.at(-1))(response, request);
  });
  return { ...api, bodies };
}

/** A run's proxy in front of such an API, and all that it reported. */
export async function startProxy(
  api,
  answers,
  { account = { key: "MY_KEY" }, env, meter, ...settings } = {},
) {
  const upstream = await startApi(...answers);
  const accounts = account ? { mine: { ...account, url: `${upstream.url}/gateway/` } } : {};
  const entry = harnessSchema.parse({ type: "command", command: ["true"], api, accounts });
  const seen = { budgetChecks: [], charges: [], reserved: new Map(), notices: [], failures: [] };
  const proxy = await startModelProxy({
    account: resolveCredentials(command, entry, undefined, { MY_KEY: SECRET, ...env }).account,
    meter: {
      canSpend: async (priced) => seen.budgetChecks.push(priced) > 0,
      reserve: async (request, charge) => {
        if (charge) seen.reserved.set(request, charge);
        else seen.reserved.delete(request);
      },
      record: async (charge) => void seen.charges.push(charge),
      ...meter,
    },
    env: {},
    prices: {},
    confined: false,
    requests: 4,
    delays: [1, 1],
    onNotice: (text) => seen.notices.push(text),
    onFailure: (failure) => seen.failures.push(failure),
    ...settings,
  });
  onTestFinished(() => proxy.close());

  const ask = (body = {}, { path = ROUTES[api], ...init } = {}) =>
    fetch(proxy.access.url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${proxy.access.token}` },
      body: JSON.stringify({ model: "small", ...body }),
      ...init,
    });
  const askText = async (body, init) => (await ask(body, init)).text();
  return { ...seen, upstream, proxy, ask, askText };
}

/** A promise that the test settles. */
export function deferred() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
