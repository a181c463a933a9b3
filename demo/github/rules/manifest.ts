import { z } from "zod";
import { isSubscribable, mayReceive } from "../webhooks/subscriptions.ts";

const address = z.url({ protocol: /^https?$/, error: "must be a valid URL" });

const schema = z.object({
  name: z.string().max(34, "cannot be longer than 34 characters").optional(),
  url: address,
  description: z.string().optional(),
  hook_attributes: z.object({ url: address, active: z.boolean().default(true) }).optional(),
  redirect_url: address,
  callback_urls: z.array(address).max(10).default([]),
  setup_url: address.optional(),
  setup_on_update: z.boolean().default(false),
  default_events: z.array(z.string()).default([]),
  default_permissions: z
    .record(z.string(), z.enum(["read", "write"]))
    .default({})
    .transform((permissions) => ({ metadata: "read" as const, ...permissions })),
});

export type Manifest = z.output<typeof schema>;

const isLocal = (url: string) =>
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(new URL(url).hostname);

function listProblems(manifest: Manifest, strictHookUrl: boolean) {
  const { hook_attributes: hook, default_events: events, default_permissions: permissions } = manifest;
  const unknown = events.filter((event) => !isSubscribable(event));
  const unpermitted = events.filter((event) => !mayReceive(permissions, event));
  return [
    !hook && events.length > 0 && "Hook url cannot be blank",
    hook && strictHookUrl && isLocal(hook.url) && "Hook url is not reachable over the public Internet",
    unknown.length > 0 && `Default events unsupported: ${unknown.join(", ")}`,
    unpermitted.length > 0 && `Default events are not supported by permissions: ${unpermitted.join(", ")}`,
  ].filter((problem) => typeof problem === "string");
}

/** Returns the manifest, or a list of its problems. */
export function readManifest(text: string, strictHookUrl: boolean): Manifest | string[] {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return ["The manifest is not JSON"];
  }
  const { data, error } = schema.safeParse(json);
  if (!data) return error.issues.map(({ path, message }) => `"${path.join(".")}" ${message}`);
  const problems = listProblems(data, strictHookUrl);
  return problems.length > 0 ? problems : data;
}
