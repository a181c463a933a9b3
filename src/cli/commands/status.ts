import { formatPause } from "../../engine/limits/pauses.ts";
import type { Records } from "../../engine/records/records.ts";
import { type IssueSummary, SECTION_NAMES, SECTIONS } from "../../threads/views/summaries.ts";
import { sumUsage } from "../../threads/model/usage.ts";
import { formatCount } from "../../text/words.ts";
import { formatCost } from "../../threads/wording/spending.ts";
import type { Intake } from "../../threads/model/intake.ts";
import {
  describePollAlarm,
  describePolling,
  describeWebhookAlarm,
  listAlarms,
} from "../../web/intake-wording.ts";
import { toPlainText } from "../../text/markdown/plain.ts";
import { isEmpty } from "../../threads/views/digest/contract.ts";
import { buildDigest } from "../../threads/views/digest/digest.ts";
import { formatZonedTime } from "../../threads/wording/digest/lines.ts";
import { formatDigestLines } from "../format-digest.ts";
import { withRunningServer, NOT_SET_UP } from "../with-running-server.ts";
import { printableLine } from "../../text/printable.ts";

const MAX_PER_SECTION = { text: 20, json: 10_000 };

type Status = Awaited<ReturnType<typeof readStatus>>;

type RepositoryDigest = Awaited<ReturnType<typeof readDigest>>;

async function readDigest({ digests }: Records, { id, name }: { id: number; name: string }) {
  const facts = await digests.readFacts(id);
  const { digest: timer, problems } = facts.document?.scheduling ?? {};
  const problem = problems ? "It waits for mistakes in the config to be fixed." : timer?.missed;
  return {
    repository: name,
    digest: buildDigest(facts),
    timer,
    problem: timer && problem && toPlainText(problem),
  };
}

/** A repository with nothing to say is left out. */
function formatRepository({ repository, digest, timer, problem }: RepositoryDigest): string[] {
  if (isEmpty(digest) && digest.underWay.length === 0 && !timer) return [];
  const { timezone = "UTC", next, issue } = timer ?? {};
  const lines = [
    repository,
    ...formatDigestLines(digest, timezone),
    next && `  The next digest is at ${formatZonedTime(next, timezone)}${issue ? `, on #${issue}` : ""}.`,
    problem && `  The digest is not being posted. ${problem}`,
  ];
  return [lines.filter(Boolean).join("\n")];
}

function toDigestJson({ repository, digest, timer, problem }: RepositoryDigest) {
  return {
    repository,
    ...digest,
    since: toIsoTime(digest.since),
    landed: digest.landed.map((pull) => ({ ...pull, at: toIsoTime(pull.at) })),
    cost: digest.cost ?? null,
    next: toIsoTime(timer?.next),
    issue: timer?.issue ?? null,
    problem: problem ?? null,
  };
}

async function readStatus(records: Records, maxIssues: number) {
  const { dashboard, knownRepositories, ledger, registry } = records;
  const repositories = await knownRepositories.all();
  const ids = repositories.map(({ id }) => id);
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  const pages = await Promise.all(
    SECTIONS.map((section) =>
      dashboard.section(ids, section, { count: section === "settled" ? 0 : maxIssues }),
    ),
  );
  const listThreads = ({ repo, number, title, section: group, at, threads }: IssueSummary) =>
    threads
      .filter(({ state }) => state !== "settled")
      .map((thread) => ({
        repository: names.get(repo),
        issue: number,
        title,
        group,
        changedAt: new Date(at).toISOString(),
        ...thread,
      }));
  return {
    workers: await registry.workers(),
    repositories: repositories.map(({ id, name, lost }) => ({ id, name, lost })),
    issues: Object.fromEntries(pages.map(({ section, total }) => [section, total])),
    threads: pages.flatMap(({ summaries }) => summaries.flatMap(listThreads)),
    today: sumUsage((await ledger.byDay(ids, [await records.now()])).map(({ usage }) => usage)) ?? null,
  };
}

function formatStatus(
  { workers, repositories, issues, threads, today }: Status,
  digests: RepositoryDigest[],
): string {
  const explained = new Set(
    digests.flatMap(({ repository, digest }) => digest.needs.map(({ thread }) => `${repository} ${thread}`)),
  );
  const parts = SECTIONS.filter((section) => issues[section]).map((section) => {
    const total = issues[section] ?? 0;
    const lines = threads
      .filter(({ group }) => group === section)
      .flatMap(({ repository, id, state, pull, title, name, reason }) => [
        `  ${repository} ${id}  ${state}${pull ? `  PR #${pull}` : ""}  ${printableLine(name ?? title)}`,
        ...(state === "working" || state === "in-review" || explained.has(`${repository} ${id}`)
          ? []
          : [`      ${printableLine(reason)}`]),
      ]);
    const rest =
      section !== "settled" && total > MAX_PER_SECTION.text
        ? [`  and ${total - MAX_PER_SECTION.text} more; --json lists them`]
        : [];
    return [`${SECTION_NAMES[section]}: ${formatCount(total, "issue")}`, ...lines, ...rest].join("\n");
  });
  const workerLines = workers.map(({ name, running, concurrency, harnesses, tags, paused }) =>
    [
      `  ${name}`,
      `${running} of ${concurrency} busy`,
      harnesses.join(", ") || "no harness",
      tags.length > 0 && `tags: ${tags.join(", ")}`,
      paused && `paused, because ${paused}`,
    ]
      .filter(Boolean)
      .join("  "),
  );
  const firstStep =
    repositories.length > 0 ? "Put the label `agent` on an issue." : "Install the App on a repository.";
  return [
    workers.length > 0
      ? ["Workers:", ...workerLines].join("\n")
      : "No worker is running. `coppice worker` starts one.",
    ...(parts.length > 0 ? parts : [`No agent has worked yet. ${firstStep}`]),
    ...digests.flatMap(formatRepository),
    `Repositories: ${repositories.length}. Today (UTC): ${today ? formatCost(today) : "nothing metered"}.`,
  ].join("\n\n");
}

function formatIntake(intake: Intake, now: number): string[] {
  const alarms = listAlarms(intake).map(({ text, reason, fix }) => `${text} ${reason}\n  Fix: ${fix}`);
  return [...alarms, describePolling(intake, now)].filter((part) => part !== undefined);
}

const toIsoTime = (time: number | undefined) => (time ? new Date(time).toISOString() : null);

function toIntakeJson(intake: Intake | undefined) {
  if (!intake) return { webhooks: null, polling: null };
  const { webhooks, polling } = intake;
  return {
    webhooks: webhooks
      ? {
          lastArrivedAt: toIsoTime(webhooks.arrivedAt),
          problem: webhooks.fault ? { ...webhooks.fault, ...describeWebhookAlarm(intake) } : null,
        }
      : null,
    polling: polling
      ? {
          everySeconds: polling.every / 1000,
          lastPolledAt: toIsoTime(polling.polledAt),
          problem: polling.isStalled
            ? { cause: "stalled", count: polling.stalled, ...describePollAlarm(intake) }
            : null,
        }
      : null,
  };
}

export function run(flags: { json?: boolean }): Promise<void> {
  return withRunningServer(async (records) => {
    const status = await readStatus(records, flags.json ? MAX_PER_SECTION.json : MAX_PER_SECTION.text);
    const intake = await records.intake.read(status.repositories);
    const pauses = await records.listPauses();
    const digests: RepositoryDigest[] = [];
    for (const repository of status.repositories) digests.push(await readDigest(records, repository));
    if (flags.json) {
      const listed = pauses.map((pause) => ({
        ...pause,
        until: toIsoTime(pause.until),
        text: formatPause(pause),
      }));
      return console.log(
        JSON.stringify({
          ...status,
          ...toIntakeJson(intake),
          pauses: listed,
          digests: digests.map(toDigestJson),
        }),
      );
    }
    const isNew = status.repositories.length === 0 && !(await records.registry.address());
    const notes = intake ? formatIntake(intake, await records.now()) : [];
    console.log(
      isNew ? NOT_SET_UP : [...notes, ...pauses.map(formatPause), formatStatus(status, digests)].join("\n\n"),
    );
  });
}
