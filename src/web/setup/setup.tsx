import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import type { Logger } from "pino";
import { errorMessage } from "../../text/errors.ts";
import { newSecret, type Vault } from "../../engine/records/vault.ts";
import { toApiUrl, toWebsiteUrl } from "../../github/client/hosts.ts";
import { completeManifestFlow, type CreatedApp } from "../../github/app/manifest-flow.ts";
import {
  setPrivateCookie,
  isSameOrigin,
  matchesSecret,
  createBaseApp,
  getOrigin,
  readOwnForm,
  HttpError,
} from "../base-app.ts";
import { errorPage, linkPage } from "../parts/layout.tsx";
import { startSession } from "../sessions.ts";
import {
  type SetupForm,
  buildRegistrationUrl,
  buildManifest,
  getDefaultSource,
  parseSetupForm,
  REGISTERED_PATH,
} from "./manifest.ts";
import { describePage, registerPage } from "./pages.tsx";

const COOKIE = "coppice-setup";
const COOKIE_LIFETIME_MS = 24 * 3600_000;

export interface SetupResult {
  app: CreatedApp;
  apiUrl: string;
  publicUrl: string;
  relay?: string;
  /** Whether the App has no webhook. */
  polls: boolean;
}

interface SetupSettings {
  apiUrl: string;
  publicUrl?: string;
  relay?: string;
  warnings: string[];
  log: Logger;
  /** Stores the secrets, and resolves once the server is live. If it throws, it can be called again. */
  startApp(result: SetupResult): Promise<{ vault: Vault }>;
}

/**
 * The pages of a Coppice that has no App yet. Only the first browser that presses the button at `path` may use them.
 */
export function openSetup(settings: SetupSettings) {
  const [link, cookie, formToken] = [newSecret(), newSecret(), newSecret()];
  let isClaimed = false;
  let typed: Partial<Record<keyof SetupForm, unknown>> = {};
  /** By their `state`. Someone may go back in the browser, and finish an earlier attempt. */
  const attempts = new Map<string, { form: SetupForm; app?: Promise<CreatedApp> }>();
  const pages = createBaseApp({ allowExternalForms: true });

  function showForm(c: Context, problems: string[] = []) {
    const defaults = {
      name: `Coppice ${newSecret()
        .replaceAll(/[^a-z\d]/g, "")
        .slice(0, 5)}`,
      organisation: "",
      github: toWebsiteUrl(settings.apiUrl),
      address: settings.publicUrl ?? getOrigin(c),
      relay: settings.relay ?? "",
      source: getDefaultSource(toWebsiteUrl(settings.apiUrl), settings),
    };
    const entered = Object.entries(typed).filter(([, value]) => typeof value === "string");
    const values = { ...defaults, ...Object.fromEntries(entered) };
    return describePage(c, { values, token: formToken, problems, warnings: settings.warnings });
  }

  pages.use(async (c, next) => {
    if (c.req.path === "/setup" && !isClaimed && matchesSecret(c.req.query("token"), link)) {
      if (c.req.method !== "POST" || !isSameOrigin(c)) {
        const text = "This link opens the setup for one browser. It works once.";
        return linkPage(c, { title: "Set up Coppice", text, button: "Set up in this browser" });
      }
      isClaimed = true;
      setPrivateCookie(c, COOKIE, cookie, COOKIE_LIFETIME_MS, settings.publicUrl);
      return c.redirect("/setup", 303);
    }
    if (matchesSecret(getCookie(c, COOKIE), cookie)) return next();
    const advice = isClaimed
      ? "The setup link was used by another browser. Go on there, or restart Coppice for a new link."
      : "Open the link that Coppice printed as it started.";
    throw new HttpError(403, "Coppice is not set up yet", advice);
  });
  pages.get("/setup", (c) => showForm(c));
  pages.post("/setup", async (c) => {
    typed = await readOwnForm(c, formToken);
    typed.source ??= typed.relay ? "relay" : "address";
    const form = parseSetupForm(typed);
    if ("problems" in form) return showForm(c, form.problems);
    const state = newSecret();
    attempts.set(state, { form });
    const origin = URL.parse(c.req.header("origin") ?? "")?.origin ?? getOrigin(c);
    const manifest = buildManifest(form, origin);
    return registerPage(c, form, manifest, buildRegistrationUrl(form, state));
  });
  pages.get(REGISTERED_PATH, async (c) => {
    const { code, state = "" } = c.req.query();
    const attempt = attempts.get(state);
    if (!attempt || !code)
      return showForm(c, ["That answer belongs to no registration that began here. Start again."]);
    const { github, address: publicUrl, relay, source } = attempt.form;
    const apiUrl = github === toWebsiteUrl(settings.apiUrl) ? settings.apiUrl : toApiUrl(github);
    // GitHub gives the secrets once, so they are held until they are stored.
    const app = await (attempt.app ??= completeManifestFlow(apiUrl, code)).catch((error: unknown) => {
      attempt.app = undefined;
      const advice =
        "Reload this page within an hour of registering. After that, delete the App on GitHub and start again.";
      throw new HttpError(502, "GitHub did not give the App's secrets", `${errorMessage(error)}. ${advice}`);
    });
    const { vault } = await settings
      .startApp({ app, apiUrl, publicUrl, relay: relay || undefined, polls: source === "poll" })
      .catch((error: unknown) => {
        const advice = `${errorMessage(error)} Fix that, and reload this page.`;
        throw new HttpError(500, "The App is registered, but not live", advice);
      });
    await startSession(c, { vault, publicUrl });
    return c.redirect(`${app.html_url}/installations/new`);
  });
  pages.notFound((c) => c.redirect("/setup"));
  pages.onError((error, c) => {
    if (error instanceof HttpError) return errorPage(c, error);
    settings.log.error({ err: error }, "The setup failed");
    return errorPage(c, new HttpError(500, "Something failed", "Try again. Coppice's log has the cause."));
  });
  return { pages, path: `/setup?token=${link}` };
}
