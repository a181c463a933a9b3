import { createPublicKey, generateKeyPair, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir } from "node:fs/promises";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { getRequestListener } from "@hono/node-server";
import { ensureInstallation } from "./changes/installations.ts";
import { createAppSettings } from "./controls/app-settings.ts";
import { createCiControls } from "./controls/ci.ts";
import { createMergeControls } from "./controls/merges.ts";
import { issueInstallationToken, issueUserToken } from "./rules/credentials.ts";
import { injectFaults, type Faults } from "./controls/faults.ts";
import { startLag } from "./controls/lag.ts";
import { failPushes, type PushFault } from "./controls/push-faults.ts";
import { createFlows } from "./state/browser-flows.ts";
import { appEvents, appPermissions, jobPermissions } from "./state/default-app.ts";
import { createListener } from "./server/listener.ts";
import { ACTIONS } from "./server/job-logs.ts";
import type { GitHubState } from "./state/state.ts";
import type { App, Permissions, User } from "./state/accounts.ts";
import { limitRate, type Limit } from "./controls/rate-limit.ts";
import { createWebhooks } from "./webhooks/sender.ts";
import { createWebsite } from "./controls/website.ts";

export type LocalGitHub = Awaited<ReturnType<typeof startGitHub>>;

const newKeys = () =>
  promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });

/** Making the App's key is most of the cost of a start, so the GitHubs of one process share it. */
let keys: ReturnType<typeof newKeys> | undefined;

interface Options {
  directory: string;
  webhookUrl?: string;
  /** With `false` there is no App until a manifest makes one, and no installation until a person installs it. */
  registered?: boolean;
  /** Refuses a manifest whose webhooks would go to this machine, as github.com does. */
  strictHookUrl?: boolean;
  /** With `false`, `exchanges` stays empty. */
  record?: boolean;
  /** Another loopback address than 127.0.0.1. */
  host?: string;
}

/** Starts a GitHub of its own on a free loopback port. Its repositories live under `directory`. */
export async function startGitHub(options: Options) {
  const { directory, webhookUrl, registered = true, strictHookUrl = false, record = true } = options;
  await mkdir(directory, { recursive: true });
  const { publicKey, privateKey } = await (keys ??= newKeys());
  const webhookSecret = randomBytes(20).toString("hex");
  const { sender, stop, ...webhooks } = createWebhooks(webhookSecret, webhookUrl);

  // Ids start high, so that one mistaken for an issue's number finds nothing.
  let lastId = 100_000;
  const nextId = () => ++lastId;
  const person = (login: string): User => ({ id: nextId(), login, type: "User" });
  const [maintainer, triager, stranger] = [person("maintainer"), person("triager"), person("stranger")];
  const newApp = (slug: string, permissions: Permissions, events: string[] = []): App => {
    const bot: User = { id: nextId(), login: `${slug}[bot]`, type: "Bot" };
    const client = {
      clientId: `Iv23${randomBytes(8).toString("hex")}`,
      clientSecret: randomBytes(20).toString("hex"),
    };
    return {
      id: nextId(),
      slug,
      name: slug,
      bot,
      owner: maintainer,
      permissions,
      events,
      ...client,
      callbackUrls: [],
    };
  };
  const app = newApp("coppice", appPermissions, appEvents);
  const other = newApp("other", { ...appPermissions, statuses: "write" });
  const actions = newApp(ACTIONS, jobPermissions);
  const acme: User = { id: nextId(), login: "acme", type: "Organization", admin: maintainer };
  const accounts = [maintainer, triager, stranger, acme];

  const { host = "127.0.0.1" } = options;
  const server = createServer().listen(0, host);
  // Git blocks this process at times. An idle timeout could then close a connection that holds a new request.
  server.keepAliveTimeout = 0;
  await once(server, "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The local GitHub got no port.");

  const github: GitHubState = {
    url: `http://${host}:${address.port}`,
    directory: resolve(directory),
    app,
    registered,
    publicKey: createPublicKey(publicKey),
    privateKey,
    strictHookUrl,
    flows: createFlows(),
    installsWithFirstRepo: new Set(registered ? accounts : []),
    announcesNewRepos: !registered,
    users: [...accounts, app.bot, other.bot, actions.bot],
    installations: [],
    tokens: new Map(),
    repos: [],
    relations: { offered: true, subIssues: [], dependencies: [] },
    nextId,
    webhooks: sender,
  };
  if (registered) ensureInstallation(github, app, maintainer);
  function createTokenGetter(owner: App) {
    const grant = {
      installation: ensureInstallation(github, owner, maintainer),
      permissions: owner.permissions,
    };
    let issued = issueInstallationToken(github, grant);
    return () => {
      if (issued.grant.expiresAt <= Date.now()) issued = issueInstallationToken(github, grant);
      return issued.token;
    };
  }
  const [otherBotToken, actionsToken] = [createTokenGetter(other), createTokenGetter(actions)];

  const { handle, ...listener } = createListener(github, record);
  const onRequest = getRequestListener(handle, { overrideGlobalObjects: false });
  server.on("request", (request, response) => void onRequest(request, response));

  return {
    /** The website's URL. */
    url: github.url,
    apiUrl: github.url,
    appId: app.id,
    privateKey,
    webhookSecret,
    clientId: app.clientId,
    clientSecret: app.clientSecret,
    tokens: {
      maintainer: issueUserToken(github, maintainer),
      triager: issueUserToken(github, triager),
      stranger: issueUserToken(github, stranger),
    },
    /** That App renews its token once it has expired, so read this anew after `expireTokens`. */
    get otherBotToken() {
      return otherBotToken();
    },
    /** Renewed in the same way. A check run made with it is a job of GitHub Actions. */
    get actionsToken() {
      return actionsToken();
    },
    ...createCiControls(github),
    ...createMergeControls(github),
    ...webhooks,
    ...listener,
    ...createWebsite(github),
    ...createAppSettings(github),
    injectFaults: (faults: Faults) => injectFaults(github, listener.intercept, faults),
    setLag: startLag(github, listener.intercept),
    /** The App's next pushes meet these faults, one each. */
    failPushes: (...faults: PushFault[]) => failPushes(github, () => faults.shift()),
    limitRate: (limit: Limit) => limitRate(github, listener.intercept, limit),
    /** As on an older Enterprise Server: no sub-issues and no dependencies. Returns the function that restores them. */
    disableRelations(this: void) {
      github.relations.offered = false;
      return () => void (github.relations.offered = true);
    },
    expireTokens(this: void) {
      for (const { grant } of github.tokens.values()) if (grant) grant.expiresAt = 0;
    },
    async close(this: void) {
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await Promise.all([closed, stop()]);
    },
  };
}
