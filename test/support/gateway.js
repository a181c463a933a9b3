import { request as httpRequest } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startModel } from "../../demo/model/start.ts";
import { serve } from "../sandbox/fixtures.js";

const INNER_KEY = "the-key-behind-the-gateway";
const VERTEX_ROUTE = /^\/publishers\/anthropic\/models\/([^/:]+):(rawPredict|streamRawPredict)$/;

/** Vertex AI takes the model in the path alone, and wants its own version in the body. */
function fromVertex(path, { anthropic_version: version, ...body }) {
  const [, model, method] = VERTEX_ROUTE.exec(path) ?? [];
  if (model === "count-tokens") return { path: "/v1/messages/count_tokens", body };
  const streams = method === "streamRawPredict";
  const isValid = model && version === "vertex-2023-10-16" && !body.model && streams === Boolean(body.stream);
  return isValid ? { path: "/v1/messages", body: { ...body, model } } : { path: "/invalid", body };
}

/**
 * The scripted model behind a company's server: a gateway, a cloud or a local server.
 *
 * @param base     the path that all its routes start with
 * @param routes   what may follow `base`
 * @param signIn   the headers that must sign a request in. It refuses any other such header, so `{}` means no key.
 * @param models   the only names that it knows
 */
export async function startGateway(script, { base = "", routes, signIn, models, vertex }) {
  const model = await startModel({ key: INNER_KEY, script });
  onTestFinished(() => model.close());
  const refused = [];
  const { url, port } = await serve(async (request, response) => {
    const refuse = (status, message) => {
      refused.push(message);
      response.writeHead(status, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message } }));
    };
    const { headers, method } = request;
    if (method !== "POST") return response.writeHead(404).end();
    const sent = { path: request.url.slice(base.length), body: await json(request) };
    const { path, body } = vertex ? fromVertex(sent.path, sent.body) : sent;
    if (["authorization", "x-api-key", "x-goog-api-key"].some((name) => headers[name] !== signIn[name]))
      return refuse(401, "Wrong sign-in.");
    if (!request.url.startsWith(base) || !routes.test(path)) return refuse(404, `No route ${request.url}.`);
    if (models && !models.includes(body.model)) return refuse(404, `No model ${body.model}.`);
    const inner = { authorization: `Bearer ${INNER_KEY}`, "x-goog-api-key": INNER_KEY };
    const target = model.url + (path.startsWith("/v1") ? path : `/v1${path}`);
    return httpRequest(target, { method, headers: inner }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
      .on("error", () => response.destroy())
      .end(JSON.stringify(body));
  });
  return { url, port, refused, requests: model.requests, served: model.served };
}
