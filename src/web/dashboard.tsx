import { Paused } from "../github/errors.ts";
import { Kept } from "../github/client/ttl-cache.ts";
import { type Backing, type Dashboard, notFound } from "./context.ts";
import { newFrame, ownForm, Refusal } from "./base-app.ts";
import { maskPage } from "./redact.ts";
import { batchPage, batchesPage } from "./pages/batches.tsx";
import { costPage } from "./pages/cost.tsx";
import { diffPage } from "./pages/diff.tsx";
import { inboxPage } from "./pages/inbox.tsx";
import { schedulesPage } from "./pages/schedules.tsx";
import { threadPage } from "./pages/thread.tsx";
import { moreOfTranscript } from "./pages/transcript.tsx";
import { refusalPage } from "./parts/layout.tsx";
import { changeQueue, pressButton, switchSchedule } from "./form-actions.ts";
import { endSession, viewerOf } from "./sessions.ts";
import { signInPage, signInRoutes } from "./sign-in.tsx";

const REPO = ":repo{\\d{1,15}}";
const THREAD = `/threads/${REPO}/:thread{\\d{1,10}-[a-z]}`;

export function openDashboard(backing: Backing) {
  const secrets = new Kept<string[]>(60_000);
  const dashboard = newFrame<Dashboard>();
  dashboard.use(async (c, next) => {
    c.set("backing", backing);
    await next();
    if (!c.res.headers.get("content-type")?.startsWith("text/html")) return;
    const masked = maskPage(await c.res.text(), await secrets.get("all", backing.secrets));
    c.res = new Response(masked, { status: c.res.status, headers: c.res.headers });
  });
  dashboard.all("/setup/*", () => {
    throw new Refusal(404, "Setup is closed", "The App is registered, so there is nothing left to set up.");
  });
  dashboard.route("/", signInRoutes);

  // All that follows is for those who have signed in.
  dashboard.use(async (c, next) => {
    if (c.req.matchedRoutes.every(({ method }) => method === "ALL")) throw notFound();
    const viewer = await viewerOf(c);
    if (!viewer) return signInPage(c, 401);
    c.set("viewer", viewer);
    if (c.req.method === "POST") await ownForm(c, viewer.formToken);
    return next();
  });
  dashboard.get("/", inboxPage);
  dashboard.get(THREAD, threadPage);
  dashboard.get(`${THREAD}/transcript`, moreOfTranscript);
  dashboard.get(`${THREAD}/diff`, diffPage);
  dashboard.post(`${THREAD}/commands`, pressButton);
  dashboard.post(`${THREAD}/queue`, changeQueue);
  dashboard.get("/batches", batchesPage);
  dashboard.get(`/batches/${REPO}/:report`, batchPage);
  dashboard.get("/cost", costPage);
  dashboard.get("/schedules", schedulesPage);
  dashboard.post(`/schedules/${REPO}`, switchSchedule);
  dashboard.post("/sign-out", async (c) => {
    await endSession(c);
    return c.redirect("/sign-in", 303);
  });

  dashboard.notFound((c) => refusalPage(c, notFound()));
  dashboard.onError((error, c) => {
    if (error instanceof Refusal) return refusalPage(c, error);
    if (error instanceof Paused)
      return refusalPage(c, new Refusal(503, "Nothing was done", `${error.message} Try again later.`));
    backing.log.error({ err: error, path: c.req.path }, "A page failed");
    return refusalPage(
      c,
      new Refusal(500, "Something failed", "Try again. The operator's log has the cause."),
    );
  });
  return dashboard;
}
