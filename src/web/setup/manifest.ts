import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { z } from "zod";
import { WEBHOOK_PATH, CALLBACK_PATH } from "../links.ts";
import { toApiUrl, toWebsiteUrl } from "../../github/client/hosts.ts";

export const REGISTERED_PATH = "/setup/registered";
/** GitHub's limit. */
const MAX_NAME_LENGTH = 34;

const appSchema = z.looseObject({
  default_permissions: z.record(z.string(), z.string()),
  default_events: z.array(z.string()),
});
export type AppYml = z.output<typeof appSchema>;

// This file runs from dist/src/web/setup.
export const readAppYml = () =>
  appSchema.parse(parse(readFileSync(new URL("../../../../app.yml", import.meta.url), "utf8")));

const isHttpUrl = (text: string) => /^https?:\/\/[^\s@/]+(\/\S*)?$/i.test(text) && URL.canParse(text);
const isLocal = (url: string) =>
  /^(localhost|.*\.localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/.test(new URL(url).hostname);
const isPrivate = (url: string) =>
  /^((10|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+|[^.]+|.*\.(local|internal|lan))$/.test(
    new URL(url).hostname,
  );

function withScheme(text: string): string {
  if (text === "" || text.includes("://")) return text;
  return `${isHttpUrl(`http://${text}`) && isLocal(`http://${text}`) ? "http" : "https"}://${text}`;
}

/** A GitHub Enterprise Server may be in the same private network. */
export function canReach(github: string, url: string): boolean {
  return isLocal(github) || !(isLocal(url) || (isPrivate(url) && !toApiUrl(github).endsWith("/api/v3")));
}

const address = z.string().trim().transform(withScheme);
const origin = (advice: string) =>
  address
    .refine((url) => isHttpUrl(url) && new URL(url).href === `${new URL(url).origin}/`, advice)
    .transform((url) => new URL(url).origin);

/** How Coppice learns of events, in the order in which the setup offers them. */
const SOURCES = ["poll", "address", "relay"] as const;
export type Source = (typeof SOURCES)[number];

export const setupFormSchema = z.object({
  name: z
    .string()
    .trim()
    .min(1, "Give the App a name.")
    .max(MAX_NAME_LENGTH, `The App's name has at most ${MAX_NAME_LENGTH} characters.`),
  organisation: z
    .string()
    .trim()
    .transform((name) => name.replace(/^@|^https?:\/\/[^/]+\/(orgs\/)?|\/$/g, ""))
    .pipe(
      z.string().regex(/^[\w-]{0,39}$/, "The organisation is its name as in GitHub's address, such as acme."),
    ),
  github: origin(
    "GitHub's address has no path, as in https://github.com or https://github.example.com.",
  ).transform((url) => toWebsiteUrl(toApiUrl(url))),
  address: origin("This server's address has no path, as in https://coppice.example.com."),
  relay: address.refine(
    (url) => url === "" || (isHttpUrl(url) && !/^\/(new\/?)?$/.test(new URL(url).pathname)),
    "The relay is the address of one channel. Open smee.io/new, and copy the address that it leads to.",
  ),
  source: z.enum(SOURCES, "Choose how Coppice hears from GitHub."),
});

function checkSource({ source, github, address: publicUrl, relay }: SetupForm): string | undefined {
  if (source === "relay" && !relay) return "Give the relay's address, or choose polling.";
  if (source !== "relay" && relay)
    return "A relay is filled in, but not chosen. Choose it, or empty its field.";
  if (source === "poll" || canReach(github, relay || publicUrl)) return undefined;
  return "GitHub cannot send webhooks to a private address. Choose polling, or give a public address.";
}

/** Polling, unless the environment names a place for webhooks. */
export function getDefaultSource(github: string, given: { publicUrl?: string; relay?: string }): Source {
  if (given.relay) return "relay";
  return given.publicUrl && canReach(github, given.publicUrl) ? "address" : "poll";
}

export type SetupForm = z.output<typeof setupFormSchema>;

export function parseSetupForm(form: unknown): SetupForm | { problems: string[] } {
  const result = setupFormSchema.safeParse(form);
  if (!result.success) return { problems: result.error.issues.map(({ message }) => message) };
  const problem = checkSource(result.data);
  return problem ? { problems: [problem] } : result.data;
}

/** `browserOrigin` may differ from the public address, which may not work yet. */
export function buildManifest({ name, address: publicUrl, relay, source }: SetupForm, browserOrigin: string) {
  const app = readAppYml();
  const hasWebhook = source !== "poll";
  return {
    ...app,
    // GitHub refuses events without a webhook, and a webhook without a URL, even one that is not active.
    default_events: hasWebhook ? app.default_events : undefined,
    name,
    url: publicUrl,
    hook_attributes: hasWebhook ? { url: relay || publicUrl + WEBHOOK_PATH } : undefined,
    redirect_url: browserOrigin + REGISTERED_PATH,
    callback_urls: [publicUrl + CALLBACK_PATH],
    setup_url: `${browserOrigin}/`,
  };
}

/** The page on GitHub that lists the owner's Apps. */
export const buildAppsUrl = ({ github, organisation }: SetupForm) =>
  `${github}${organisation && `/organizations/${organisation}`}/settings/apps`;

export const buildRegistrationUrl = (form: SetupForm, state: string) =>
  `${buildAppsUrl(form)}/new?state=${state}`;
