import { RetryLaterError } from "../github/errors.ts";
import { TtlCache } from "../github/client/ttl-cache.ts";
import { type DashboardDeps, type DashboardEnv, notFound } from "./context.ts";
import { createBaseApp, readOwnForm, HttpError } from "./base-app.ts";
import { makeReadable } from "./readable.ts";
import { redactPage } from "./redact.ts";
import { reviewPage } from "./review/review.tsx";
import { landAll, stopLanding } from "./batches/buttons.tsx";
import { batchesPage, repositoryBatchesPage } from "./batches/page.tsx";
import { searchPage } from "./batches/search-page.tsx";
import { costPage } from "./cost/page.tsx";
import { inboxPage } from "./inbox/page.tsx";
import { schedulesPage } from "./schedules/page.tsx";
import { threadPage } from "./thread/page.tsx";
import { transcriptUpdate } from "./thread/transcript.tsx";
import { errorPage } from "./parts/layout.tsx";
import { changeQueue, pressButton } from "./presses/thread.ts";
import { DISMISS_PATH, dismissAnswer } from "./presses/answers.tsx";
import { switchSchedule } from "./presses/schedule.ts";
import { authenticate, UnconfirmedError } from "./sessions.ts";
import { signInPage, signInRoutes, unconfirmedPage } from "./sign-in.tsx";

const REPO = ":repo{\\d{1,15}}";
const THREAD = `/threads/${REPO}/:thread{\\d{1,10}-[a-z]}`;

export function openDashboard(deps: DashboardDeps) {
  const secrets = new TtlCache<string[]>(60_000);
  const dashboard = createBaseApp<DashboardEnv>();
  dashboard.use(async (c, next) => {
    await next();
    if (!c.res.headers.get("content-type")?.startsWith("text/html")) return;
    const redacted = redactPage(makeReadable(await c.res.text()), await secrets.get("all", deps.secrets));
    c.res = new Response(redacted, { status: c.res.status, headers: c.res.headers });
  });
  dashboard.all("/setup/*", () => {
    const advice =
      "The App is registered. Run “coppice dashboard” for a link to the inbox, which shows the next step.";
    throw new HttpError(404, "Setup is closed", advice);
  });
  dashboard.route("/", signInRoutes);

  // The routes below need a signed-in viewer.
  dashboard.use(async (c, next) => {
    // A webhook at a wrong path must get 404: GitHub's record of a 401 would point to a wrong secret.
    if (c.req.matchedRoutes.every(({ path }) => path === "/*")) throw notFound();
    const viewer = await authenticate(c);
    if (!viewer) return signInPage(c, 401);
    c.set("viewer", viewer);
    if (c.req.method === "POST") await readOwnForm(c, viewer.formToken);
    return next();
  });
  dashboard.get("/", inboxPage);
  dashboard.get(THREAD, threadPage);
  dashboard.get(`${THREAD}/transcript`, transcriptUpdate);
  dashboard.get(`${THREAD}/diff`, reviewPage);
  dashboard.post(`${THREAD}/commands`, pressButton);
  dashboard.post(`${THREAD}/queue`, changeQueue);
  dashboard.get("/batches", batchesPage);
  dashboard.get(`/batches/${REPO}`, repositoryBatchesPage);
  dashboard.get(`/batches/${REPO}/:report`, searchPage);
  dashboard.post(`/batches/${REPO}/land`, landAll);
  dashboard.post(`/batches/${REPO}/stop`, stopLanding);
  dashboard.get("/cost", costPage);
  dashboard.get("/schedules", schedulesPage);
  dashboard.post(`/schedules/${REPO}`, switchSchedule);
  dashboard.post(DISMISS_PATH, dismissAnswer);

  dashboard.notFound((c) => errorPage(c, notFound()));
  dashboard.onError((error, c) => {
    if (error instanceof UnconfirmedError) return unconfirmedPage(c, error);
    if (error instanceof HttpError) return errorPage(c, error);
    if (error instanceof RetryLaterError)
      return errorPage(c, new HttpError(503, "Nothing was done", `${error.message} Try again later.`));
    deps.log.error({ err: error, path: c.req.path }, "A page failed");
    const advice = "Try again. The operator's log has the cause.";
    return errorPage(c, new HttpError(500, "Something failed", advice));
  });
  return { fetch: (request: Request) => dashboard.fetch(request, deps) };
}
