import { Hono, type Context } from "hono";
import { requireApp } from "../../rules/access.ts";
import type { Attempt } from "../../webhooks/attempts.ts";
import { timestamp } from "../../state/state.ts";
import { orThrow, ApiError } from "../../api-error.ts";
import { pageSize, type Api } from "../request.ts";

const getStatusCode = ({ outcome }: Attempt) => (typeof outcome === "number" ? outcome : 0);

function getStatusText({ outcome }: Attempt) {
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
    status: getStatusText(attempt),
    status_code: getStatusCode(attempt),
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

/** An App whose webhook is absent or not active has none of these routes. */
function requireSender({ env: { caller, github } }: Context<Api>) {
  requireApp(caller);
  return orThrow(github.webhooks.isActive ? github.webhooks : undefined);
}

const requireAttempt = (c: Context<Api>) =>
  orThrow(
    requireSender(c)
      .attempts()
      .find(({ id }) => String(id) === c.req.param("id")),
  );

/** The filter goes by the status code alone, so an attempt that got no answer is in neither class. */
function isInClass(attempt: Attempt, status: string | undefined) {
  const code = getStatusCode(attempt);
  if (status === "success") return code >= 200 && code < 400;
  return status !== "failure" || code >= 400;
}

export const deliveries = new Hono<Api>();

deliveries.get("/app/hook/config", (c) =>
  c.json({ url: requireSender(c).url, content_type: "json", secret: "********", insecure_ssl: "0" }),
);

deliveries.get("/app/hook/deliveries", (c) => {
  const attempts = requireSender(c).attempts();
  const { cursor, status } = c.req.query();
  if (cursor && !/^v1_\d+$/.test(cursor)) throw new ApiError(400, "The cursor is not valid.");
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

deliveries.get("/app/hook/deliveries/:id", (c) => {
  const attempt = requireAttempt(c);
  const payload: unknown = JSON.parse(attempt.body);
  const request = { headers: attempt.headers, payload };
  const response = { headers: null, payload: null };
  return c.body(attemptJson(attempt, { url: attempt.url, request, response }), 200, asJson);
});

deliveries.post("/app/hook/deliveries/:id/attempts", (c) => {
  requireSender(c).sendAgain(requireAttempt(c));
  return c.json({}, 202);
});
