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
import { answerProbe, PROBE_PATH, probeAddress } from "./address.ts";
import {
  type SetupForm,
  buildAppsUrl,
  buildRegistrationUrl,
  buildManifest,
  getDefaultSource,
  parseSetupForm,
  REGISTERED_PATH,
} from "./manifest.ts";
import { describePage, registerPage } from "./pages.tsx";
import { SETUP_LIFETIME_MS, SetupProgress } from "./progress.ts";

const COOKIE = "coppice-setup";
const LOST_APP =
  "If GitHub has created the App, Coppice cannot get its secrets now. Delete it under “Developer settings” on GitHub, and register it again.";

export interface SetupResult {
  app: CreatedApp;
  apiUrl: string;
  publicUrl: string;
  relay?: string;
  /** Whether the App has no webhook. */
  polls: boolean;
}

interface SetupSettings {
  progressFile: string;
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
 * After a restart, the browser from before may go on until one presses the new button.
 */
export function openSetup(settings: SetupSettings) {
  const link = newSecret();
  const progress = new SetupProgress(settings.progressFile);
  let isClaimed = false;
  let typed: Partial<Record<keyof SetupForm | "anyway", unknown>> = { ...progress.interrupted?.form };
  /** By the `state` of their attempt. GitHub gives the secrets once, so they are held until they are stored. */
  const apps = new Map<string, Promise<CreatedApp>>();
  const pages = createBaseApp({ allowExternalForms: true });

  function showForm(c: Context, problems: string[] = [], unreachable?: string) {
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
    const { warnings } = settings;
    return describePage(c, {
      values,
      token: progress.formToken,
      problems,
      warnings,
      interrupted: progress.interrupted,
      unreachable,
    });
  }

  pages.get(PROBE_PATH, answerProbe);
  pages.use(async (c, next) => {
    const cookie = getCookie(c, COOKIE);
    const isLink = c.req.path === "/setup" && matchesSecret(c.req.query("token"), link);
    if (isLink && !isClaimed) {
      if (c.req.method !== "POST" || !isSameOrigin(c)) {
        const text = "This link opens the setup for one browser. It works once.";
        return linkPage(c, { title: "Set up Coppice", text, button: "Set up in this browser" });
      }
      setPrivateCookie(c, COOKIE, progress.claim(cookie), SETUP_LIFETIME_MS, settings.publicUrl);
      isClaimed = true;
      return c.redirect("/setup", 303);
    }
    if (progress.belongsTo(cookie)) return isLink ? c.redirect("/setup", 303) : next();
    const advice = isClaimed
      ? "The setup link was used by another browser, or over a day ago. Go on there, or restart Coppice for a new link."
      : "Open the link that Coppice printed as it started.";
    const isAnswer = c.req.path === REGISTERED_PATH;
    throw new HttpError(403, "Coppice is not set up yet", isAnswer ? `${advice} ${LOST_APP}` : advice);
  });
  pages.get("/setup", (c) => showForm(c));
  pages.post("/setup", async (c) => {
    typed = await readOwnForm(c, progress.formToken);
    typed.source ??= typed.relay ? "relay" : "address";
    const form = parseSetupForm(typed);
    if ("problems" in form) return showForm(c, form.problems);
    const origin = URL.parse(c.req.header("origin") ?? "")?.origin ?? getOrigin(c);
    const { address, source } = form;
    const failure = address !== origin && address !== typed.anyway && (await probeAddress(address));
    if (failure) {
      const result = source === "address" ? "No webhook would arrive, and nobody could" : "Nobody could";
      const problem = `${address} does not lead to this Coppice: ${failure}. ${result} sign in with GitHub. Correct the address, or use it anyway if it will work later or from outside.`;
      return showForm(c, [problem], address);
    }
    const state = progress.addAttempt(form);
    const manifest = buildManifest(form, origin);
    return registerPage(c, form, manifest, buildRegistrationUrl(form, state));
  });
  pages.get(REGISTERED_PATH, async (c) => {
    const { code, state = "" } = c.req.query();
    const form = progress.findAttempt(state);
    if (!form || !code)
      return showForm(c, [`That answer belongs to no registration that began here. ${LOST_APP}`]);
    const { github, address: publicUrl, relay, source } = form;
    const apiUrl = github === toWebsiteUrl(settings.apiUrl) ? settings.apiUrl : toApiUrl(github);
    const creating = apps.get(state) ?? completeManifestFlow(apiUrl, code);
    apps.set(state, creating);
    const app = await creating.catch((error: unknown) => {
      apps.delete(state);
      const advice = `Reload this page within an hour of registering. If that does not help, delete the App at ${buildAppsUrl(form)} and start again.`;
      throw new HttpError(502, "GitHub did not give the App's secrets", `${errorMessage(error)}. ${advice}`);
    });
    const { vault } = await settings
      .startApp({ app, apiUrl, publicUrl, relay: relay || undefined, polls: source === "poll" })
      .catch((error: unknown) => {
        const advice = `${errorMessage(error)} Fix that, and reload this page.`;
        throw new HttpError(500, "The App is registered, but not live", advice);
      });
    progress.removeFile();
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
