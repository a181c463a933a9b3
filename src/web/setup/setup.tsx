import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import type { Logger } from "pino";
import { messageOf } from "../../text/errors.ts";
import { newSecret, type Vault } from "../../engine/records/vault.ts";
import { apiUrlOf, websiteOf } from "../../github/client/hosts.ts";
import { redeem, type Registered } from "../../github/app/manifest-flow.ts";
import { giveCookie, isFromHere, isSame, newFrame, originOf, ownForm, Refusal } from "../base-app.ts";
import { refusalPage, respond } from "../parts/layout.tsx";
import { linkPage } from "../parts/link-page.tsx";
import { startSession } from "../sessions.ts";
import { type Choices, formAddressOf, manifestOf, readChoices, REGISTERED_PATH } from "./manifest.ts";
import { DescribePage, RegisterPage } from "./pages.tsx";

const COOKIE = "coppice-setup";
const COOKIE_LIFETIME = 24 * 3600_000;

export interface Registration {
  app: Registered;
  apiUrl: string;
  publicUrl: string;
  relay?: string;
}

export interface SetupSettings {
  apiUrl: string;
  publicUrl?: string;
  relay?: string;
  webhookPath: string;
  warnings: string[];
  log: Logger;
  /** Stores the secrets, and resolves once the server is live. If it throws, it can be called again. */
  goLive(registration: Registration): Promise<{ vault: Vault }>;
}

/** The pages of a Coppice that has no App yet. Only the first browser to press the button at `path` gets any further. */
export function openSetup(settings: SetupSettings) {
  const [link, cookie, formToken] = [newSecret(), newSecret(), newSecret()];
  let isClaimed = false;
  let typed: Partial<Record<keyof Choices, unknown>> = {};
  /** By `state`. Someone may go back, and then finish an earlier attempt. */
  const attempts = new Map<string, { choices: Choices; app?: Promise<Registered> }>();
  const pages = newFrame({ formsLeave: true });

  function describe(c: Context, problems: string[] = []) {
    const usual = {
      name: `Coppice ${newSecret()
        .replaceAll(/[^a-z\d]/g, "")
        .slice(0, 5)}`,
      organisation: "",
      github: websiteOf(settings.apiUrl),
      address: settings.publicUrl ?? originOf(c),
      relay: settings.relay ?? "",
    };
    const kept = Object.entries(typed).filter(([, value]) => typeof value === "string");
    const values = { ...usual, ...Object.fromEntries(kept) };
    const page = (
      <DescribePage values={values} token={formToken} problems={problems} warnings={settings.warnings} />
    );
    return respond(c, page, problems.length > 0 ? 400 : 200);
  }

  pages.use(async (c, next) => {
    if (c.req.path === "/setup" && !isClaimed && isSame(c.req.query("token"), link)) {
      if (c.req.method !== "POST" || !isFromHere(c)) {
        const text = "This link opens the setup for one browser. It works once.";
        return linkPage(c, { title: "Set up Coppice", text, button: "Set up in this browser" });
      }
      isClaimed = true;
      giveCookie(c, COOKIE, cookie, COOKIE_LIFETIME, settings.publicUrl);
      return c.redirect("/setup", 303);
    }
    if (isSame(getCookie(c, COOKIE), cookie)) return next();
    const advice = isClaimed
      ? "The setup link was used by another browser. Go on there, or restart Coppice for a new link."
      : "Open the link that Coppice printed as it started.";
    throw new Refusal(403, "Coppice is not set up yet", advice);
  });
  pages.get("/setup", (c) => describe(c));
  pages.post("/setup", async (c) => {
    typed = await ownForm(c, formToken);
    const choices = readChoices(typed);
    if ("problems" in choices) return describe(c, choices.problems);
    const state = newSecret();
    attempts.set(state, { choices });
    const here = URL.parse(c.req.header("origin") ?? "")?.origin ?? originOf(c);
    const manifest = manifestOf(choices, here, settings.webhookPath);
    return respond(
      c,
      <RegisterPage choices={choices} manifest={manifest} action={formAddressOf(choices, state)} />,
    );
  });
  pages.get(REGISTERED_PATH, async (c) => {
    const { code, state = "" } = c.req.query();
    const attempt = attempts.get(state);
    if (!attempt || !code)
      return describe(c, ["That answer belongs to no registration that began here. Start again."]);
    const { github, address: publicUrl, relay } = attempt.choices;
    const apiUrl = github === websiteOf(settings.apiUrl) ? settings.apiUrl : apiUrlOf(github);
    // GitHub gives the secrets once, so they are held until they are stored.
    const app = await (attempt.app ??= redeem(apiUrl, code)).catch((error: unknown) => {
      attempt.app = undefined;
      const advice =
        "Reload this page within an hour of registering. After that, delete the App on GitHub and start again.";
      throw new Refusal(502, "GitHub did not give the App's secrets", `${messageOf(error)}. ${advice}`);
    });
    const { vault } = await settings
      .goLive({ app, apiUrl, publicUrl, relay: relay || undefined })
      .catch((error: unknown) => {
        throw new Refusal(
          500,
          "The App is registered, but not live",
          `${messageOf(error)} Mend that, and reload this page.`,
        );
      });
    await startSession(c, { vault, publicUrl });
    return c.redirect(`${app.html_url}/installations/new`);
  });
  pages.notFound((c) => c.redirect("/setup"));
  pages.onError((error, c) => {
    if (error instanceof Refusal) return refusalPage(c, error);
    settings.log.error({ err: error }, "The setup failed");
    return refusalPage(c, new Refusal(500, "Something failed", "Try again. Coppice's log has the cause."));
  });
  return { pages, path: `/setup?token=${link}` };
}
