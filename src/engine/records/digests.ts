import type { Redis } from "ioredis";
import { type Issue, parseIssue } from "../../threads/model/documents.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { subtractUsage, sumUsage } from "../../threads/model/usage.ts";
import { parseRepository, REPOSITORY, type RepositoryDocument } from "../../threads/repository/decide.ts";
import type { DigestMark } from "../../threads/repository/schedules/documents.ts";
import { type DigestFacts, getDefaultStart } from "../../threads/views/digest/digest.ts";
import { listTrackedNumbers } from "../../threads/views/digest/pulls.ts";
import { DocumentReader } from "../reader.ts";
import { readTime } from "../redis/client.ts";
import type { DashboardIndex } from "./dashboard-index.ts";
import type { Ledger } from "./ledger.ts";
import type { Reports } from "./reports.ts";

/** Of the issues that have settled since the last digest, only the latest are read. */
const MAX_SETTLED = 1000;

/** Reads what a repository's digest is made of: what is open, and what has changed since the last one. */
export class Digests {
  private readonly issues: DocumentReader<Issue>;
  private readonly repositories: DocumentReader<RepositoryDocument>;

  constructor(
    private readonly redis: Redis,
    private readonly records: { dashboard: DashboardIndex; ledger: Ledger; reports: Reports },
  ) {
    this.issues = new DocumentReader(redis, { name: "issue", parse: parseIssue });
    this.repositories = new DocumentReader(redis, { name: "repository", parse: parseRepository });
  }

  async readMark(repo: number): Promise<DigestMark> {
    return { at: await readTime(this.redis), spent: await this.records.ledger.readTotal(repo) };
  }

  /** From the last digest that was posted up to `end`, or up to now. */
  async readFacts(repo: number, end?: DigestMark): Promise<DigestFacts> {
    const { ledger, reports } = this.records;
    const { at: until, spent } = end ?? (await this.readMark(repo));
    const document = await this.repositories.read({ repo, number: REPOSITORY });
    const last = document?.scheduling?.digest?.last;
    const since = last?.at ?? getDefaultStart(until);
    const cost = last
      ? spent && subtractUsage(spent, last.spent)
      : sumUsage((await ledger.byDay([repo], [since, until])).map(({ usage }) => usage));
    const issues = await this.readIssues(repo, since, listTrackedNumbers(document));
    return { document, issues, reports: await reports.list(repo), since, until, cost };
  }

  private async readIssues(repo: number, since: number, pulls: number[]): Promise<Issue[]> {
    const open = await this.issues.list(repo, 0);
    const settled = await this.records.dashboard.changedSince(repo, "settled", since);
    const ofPulls = await Promise.all(
      pulls.map(async (pull) => (await this.issues.find(byPull(repo, pull))) ?? pull),
    );
    const numbers = new Set([...settled.slice(-MAX_SETTLED), ...ofPulls]);
    for (const { key } of open) numbers.delete(key.number);
    const others = await Promise.all([...numbers].map((number) => this.issues.read({ repo, number })));
    return [...open, ...others.filter((issue) => issue !== undefined)];
  }
}
