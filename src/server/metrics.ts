import { collectDefaultMetrics, Counter, Gauge, Registry } from "prom-client";
import type { Counted } from "../engine/counters.ts";
import type { Engine } from "../engine/engine.ts";
import { pauseSchema } from "../engine/limits/pauses.ts";
import { SECTIONS } from "../threads/views/summaries.ts";
import { LONG_QUEUES } from "../engine/queue/policy.ts";
import { sumUsage, countTokens } from "../threads/model/usage.ts";

const COUNTERS: [name: Counted, label: string, help: string][] = [
  ["webhooks", "source", "Events that were stored, by how they came"],
  ["github_requests", "status", "Requests to GitHub's API, by the class of their reply"],
  ["runs", "outcome", "Runs that have ended"],
  ["job_failures", "effect", "Tries of a job that failed"],
];

const processMetrics = new Registry();
collectDefaultMetrics({ register: processMetrics });

/** Apart from the process's own, the metrics come from Redis, so they cover every worker. None names a repository. */
export async function collectMetrics(engine: Engine): Promise<string> {
  const registers = [new Registry()];
  function gauge(name: string, help: string, values: number | Record<string, number>, label = "") {
    const metric = new Gauge({ name: `coppice_${name}`, help, labelNames: label ? [label] : [], registers });
    if (typeof values === "number") metric.set(values);
    else for (const [key, value] of Object.entries(values)) metric.set({ [label]: key }, value);
  }

  const [repositories, workers, now] = await Promise.all([
    engine.knownRepositories.all(),
    engine.registry.workers(),
    engine.now(),
  ]);
  const ids = repositories.map(({ id }) => id);
  const paused = workers.filter((worker) => worker.paused).length;
  const lost = repositories.filter((repository) => repository.lost).length;
  const today = sumUsage((await engine.ledger.byDay(ids, [now])).map(({ usage }) => usage));
  const total = (part: "running" | "concurrency") => workers.reduce((all, worker) => all + worker[part], 0);
  const byState = { reachable: ids.length - lost, lost };
  gauge("repositories", "Repositories, by whether Coppice can work in them", byState, "state");
  const sections = await Promise.all(
    SECTIONS.map((name) => engine.dashboard.section(ids, name, { count: 0 })),
  );
  const issues = Object.fromEntries(sections.map((page) => [page.section, page.total]));
  gauge("issues", "Issues, by their part of the inbox", issues, "group");
  gauge("workers", "Live workers", { ready: workers.length - paused, paused }, "state");
  gauge("runs_active", "Agents at work", total("running"));
  gauge("run_slots", "Agents that the live workers can run at once", total("concurrency"));
  const waiting: Record<string, number> = {};
  for (const queue of LONG_QUEUES) waiting[queue] = (await engine.admission.waiting(queue)).length;
  gauge("waiting", "Work that waits for a worker or a slot", waiting, "queue");
  gauge("outbox_effects", "All that is still to be done, with timers", await engine.backlog());
  const ends = Object.fromEntries(pauseSchema.shape.cause.options.map((cause) => [cause, 0]));
  for (const { cause, until } of await engine.listPauses()) ends[cause] = Math.ceil(until / 1000);
  gauge("github_paused_until_seconds", "The Unix time at which a pause ends, or 0", ends, "cause");
  gauge("spent_today_dollars", "Estimated, since 00:00 UTC", today?.dollars ?? 0);
  gauge("spent_today_tokens", "Since 00:00 UTC", today ? countTokens(today) : 0);
  for (const [name, label, help] of COUNTERS) {
    const counter = new Counter({ name: `coppice_${name}_total`, help, labelNames: [label], registers });
    for (const [key, value] of await engine.counters.totals(name)) counter.inc({ [label]: key }, value);
  }
  return Registry.merge([...registers, processMetrics]).metrics();
}
