import { clientFor } from "./fixtures.js";

export const CALLBACK = "http://127.0.0.1:3000/callback";

export const manifest = {
  name: "Coppice at Acme",
  url: "https://example.com",
  hook_attributes: { url: "http://127.0.0.1:3000/hook", active: false },
  redirect_url: "http://127.0.0.1:3000/registered",
  setup_url: "http://127.0.0.1:3000/installed",
  callback_urls: [CALLBACK],
  default_permissions: { issues: "write" },
  default_events: ["issues"],
};

/** Keeps a cookie, follows redirects and presses buttons. It stops short of any address outside the local GitHub. */
export function createBrowser(github) {
  let cookie = "";
  async function open(address, fields, { crossSite = false } = {}) {
    const url = new URL(address, github.url);
    if (url.origin !== github.url)
      return { at: url.origin + url.pathname, query: Object.fromEntries(url.searchParams) };
    const reply = await fetch(url, {
      redirect: "manual",
      headers: { Cookie: crossSite ? "" : cookie },
      ...(fields && { method: "POST", body: new URLSearchParams(fields) }),
    });
    cookie = reply.headers.get("Set-Cookie")?.split(";")[0] ?? cookie;
    const text = await reply.text();
    if (reply.status === 302) return open(reply.headers.get("Location"));
    function press(label) {
      const button = new RegExp(`<button(?: name="(\\w+)" value="(\\w+)")?>${label}</button>`).exec(text);
      if (!button) throw new Error(`${url.pathname} has no button "${label}": ${text}`);
      return open(url, button[1] ? { [button[1]]: button[2] } : {});
    }
    return { status: reply.status, text, press };
  }
  const post = (path, changes) =>
    open(path, { manifest: JSON.stringify({ ...manifest, ...changes }) }, { crossSite: true });
  return { open, post };
}

/** Presses each button in turn, and gives the last page. */
export const pressing = (first, ...labels) =>
  labels.reduce(async (page, label) => (await page).press(label), first);

export async function register(github) {
  const posted = createBrowser(github).post("/settings/apps/new");
  const { query } = await pressing(posted, "Sign in as maintainer", "Create GitHub App");
  return clientFor(github)(`POST /app-manifests/${query.code}/conversions`);
}

export function authorize(github, login, query, ...labels) {
  const search = new URLSearchParams({ client_id: github.clientId, ...query });
  return pressing(
    createBrowser(github).open(`/login/oauth/authorize?${search}`),
    `Sign in as ${login}`,
    ...labels,
  );
}

export async function redeem(github, fields) {
  const body = { client_id: github.clientId, client_secret: github.clientSecret, ...fields };
  const { status, data } = await clientFor(github).call("POST /login/oauth/access_token", body, {
    Accept: "application/json",
  });
  return { status, ...data };
}

/** Gives a client with the token that the App gets for the person. */
export async function signIn(github, login) {
  github.setCallbackUrl(CALLBACK);
  const { query } = await authorize(github, login, {}, "Authorize");
  return clientFor(github, (await redeem(github, { code: query.code })).access_token);
}
