import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import type { ScheduleConfig, Timing } from "../../../config/schema/schedules.ts";
import type { DigestMark, ScheduleRequest } from "./documents.ts";
import type { IssueStatus } from "./issue-status.ts";

/** The config of the default branch. `hasSchedules`: whether an invalid file seems to contain any. */
export type ConfigReading =
  | { config: RepositoryConfig; schedules: (ScheduleConfig & { digest: string })[]; digest?: Timing }
  | { problems: string[]; hasSchedules: boolean };

/** Each event that may open an issue carries a fresh config, so that a removed schedule never opens one. */
interface FreshState {
  readAt: number;
  reading: ConfigReading;
  issueStatuses: IssueStatus[];
}

/** Only the digest's tick has a `mark`. */
export type Ticked = FreshState & { type: "ticked"; name: string; due: number; mark?: DigestMark };
export type ScheduleAsked = FreshState & {
  type: "schedule-asked";
  request: ScheduleRequest & { id: string; issue: number };
};

export type ScheduleEvent =
  | Ticked
  | ScheduleAsked
  | { type: "schedules-read"; readAt: number; reading: ConfigReading; pusher?: string }
  | { type: "tick-failed"; name: string; due: number; reason: string }
  | {
      type: "scheduled-issue-opened";
      name: string;
      id: string;
      issue: number;
      askedBy?: string;
      problem?: string;
    }
  | { type: "scheduled-issue-failed"; name: string; id: string; reason: string }
  | { type: "digest-posted"; issue: number; end: DigestMark }
  | { type: "digest-failed"; reason: string }
  | { type: "alarm-raised"; at: number; issue: number }
  | { type: "alarm-ended"; at: number };
