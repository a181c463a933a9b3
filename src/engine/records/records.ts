import type { Redis } from "ioredis";
import { Attachments } from "./attachments.ts";
import { Audit } from "./audit.ts";
import { BatchInputs } from "./batch-inputs.ts";
import { DashboardIndex } from "./dashboard-index.ts";
import { Digests } from "./digests.ts";
import { KnownRepositories } from "./known-repositories.ts";
import { RESTORED_KEY } from "../format.ts";
import { IntakeRecord } from "./intake.ts";
import { Ledger } from "./ledger.ts";
import { Tallies } from "./tallies.ts";
import { Locks } from "../queue/locks.ts";
import type { Pause } from "../limits/pauses.ts";
import { listPauses } from "../limits/rate-limiter.ts";
import type { Timers } from "../queue/policy.ts";
import { withConnection, readTime } from "../redis/client.ts";
import { Presses } from "./presses.ts";
import { Reports } from "./reports.ts";
import { WorkerRegistry } from "../queue/worker-registry.ts";
import { Vault } from "./vault.ts";

/** What can be read and written with no queue, as by a command that runs beside the server. */
export class Records {
  readonly attachments: Attachments;
  readonly audit: Audit;
  readonly batchInputs: BatchInputs;
  readonly dashboard: DashboardIndex;
  readonly digests: Digests;
  readonly intake: IntakeRecord;
  readonly knownRepositories: KnownRepositories;
  readonly ledger: Ledger;
  readonly locks: Locks;
  readonly presses: Presses;
  readonly tallies: Tallies;
  readonly reports: Reports;
  readonly registry: WorkerRegistry;
  readonly vault: Vault;

  constructor(
    protected readonly redis: Redis,
    timers?: Timers,
  ) {
    this.attachments = new Attachments(redis);
    this.audit = new Audit(redis);
    this.batchInputs = new BatchInputs(redis);
    this.dashboard = new DashboardIndex(redis);
    this.knownRepositories = new KnownRepositories(redis);
    this.intake = new IntakeRecord(redis, this.knownRepositories);
    this.ledger = new Ledger(redis);
    this.locks = new Locks(redis);
    this.presses = new Presses(redis);
    this.tallies = new Tallies(redis);
    this.reports = new Reports(redis);
    this.digests = new Digests(redis, this);
    this.registry = new WorkerRegistry(redis, timers);
    this.vault = new Vault(redis);
  }

  now(): Promise<number> {
    return readTime(this.redis);
  }

  listPauses(): Promise<Pause[]> {
    return listPauses(this.redis);
  }

  /** 0 for data that was never restored from a backup. */
  async restoredAt(): Promise<number> {
    return Number(await this.redis.get(RESTORED_KEY));
  }
}

export const withRecords = <Result>(url: string, use: (records: Records) => Promise<Result>) =>
  withConnection(url, (redis) => use(new Records(redis)), 30_000);
