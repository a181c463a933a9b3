import { Hono, type Context } from "hono";
import { asApp } from "../../rules/access.ts";
import type { Attempt } from "../../webhooks/attempts.ts";
import { timestamp } from "../../state/state.ts";
import { found, Refusal } from "../../api-error.ts";
import { pageSize, type Api } from "../request.ts";

const codeOf = ({ outcome }: Attempt) => (typeof outcome === "number" ? outcome : 0);

function statusOf({ outcome }: Attempt) {
  if (typeof outcome === "string") return outcome;
  return outcome < 300 ? "OK" : `Invalid HTTP Response: ${outcome}`;
}

/** `JSON.stringify` cannot write a bigint, so the id is put in as text. */
function attemptJson(attempt: Attempt, details: object = {}) {
  const rest = JSON.stringify({
    guid: attempt.guid,
    delivered_at: timestamp(attempt.endedAt),
    redelivery: attempt.redelivery,
    duration: (attempt.endedAt - attempt.startedAt) / 1000,
    status: statusOf(attempt),
    status_code: codeOf(attempt),
    event: attempt.event,
    action: attempt.action,
    installation_id: attempt.installationId,
    repository_id: attempt.repositoryId,
    throttled_at: null,
    ...details,
  });
  return `{"id":${attempt.id},${rest.slice(1)}`;
}

const asJson = { "Content-Type": "application/json" };

function hookOf({ env }: Context<Api>) {
  asApp(env.caller);
  return env.site.hook;
}

const attemptOf = (c: Context<Api>) =>
  found(
    hookOf(c)
      .attempts()
      .find(({ id }) => String(id) === c.req.param("id")),
  );

/** The filter goes by the status code alone, so an attempt that got no answer is in neither class. */
function isInClass(attempt: Attempt, status: string | undefined) {
  const code = codeOf(attempt);
  if (status === "success") return code >= 200 && code < 400;
  return status !== "failure" || code >= 400;
}

export const hook = new Hono<Api>();

hook.get("/app/hook/config", (c) =>
  c.json({ url: hookOf(c).url, content_type: "json", secret: "********", insecure_ssl: "0" }),
);

hook.get("/app/hook/deliveries", (c) => {
  const attempts = hookOf(c).attempts();
  const { cursor, status } = c.req.query();
  if (cursor && !/^v1_\d+$/.test(cursor)) throw new Refusal(400, "The cursor is not valid.");
  const below = cursor ? BigInt(cursor.slice("v1_".length)) : Infinity;
  const rest = attempts.filter((attempt) => attempt.id < below && isInClass(attempt, status));
  const shown = rest.slice(0, pageSize(c));
  if (shown.length < rest.length) {
    const next = new URL(c.req.url);
    next.searchParams.set("cursor", `v1_${shown.at(-1)?.id}`);
    c.header("Link", `<${next.href}>; rel="next"`);
  }
  return c.body(`[${shown.map((attempt) => attemptJson(attempt)).join(",")}]`, 200, asJson);
});

hook.get("/app/hook/deliveries/:id", (c) => {
  const attempt = attemptOf(c);
  const payload: unknown = JSON.parse(attempt.body);
  const request = { headers: attempt.headers, payload };
  const response = { headers: null, payload: null };
  return c.body(attemptJson(attempt, { url: attempt.url, request, response }), 200, asJson);
});

hook.post("/app/hook/deliveries/:id/attempts", (c) => {
  hookOf(c).sendAgain(attemptOf(c));
  return c.json({}, 202);
});
