import { closeIssue, openIssueOnce } from "../../github/issues/issues.ts";
import { ALARM_TITLE, formatAlarm } from "../../threads/wording/repository/schedules.ts";
import { repositoryEffect } from "../effect.ts";

/** Keeps one issue open for as long as a broken config blocks the schedules. */
export const alarmEffect = repositoryEffect<"alarm">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    const { alarm: wanted, problems } = job.document?.scheduling ?? {};
    if (!wanted) return;
    const { at, tell, issue } = wanted;
    const repository = await job.repository();
    if (!problems) {
      if (issue !== undefined) await closeIssue(repository, issue);
      await job.dispatch({ type: "alarm-ended", at });
    } else if (issue === undefined) {
      const report = {
        topic: `alarm ${at}`,
        title: ALARM_TITLE,
        text: formatAlarm(tell, problems),
        since: at,
      };
      await job.dispatch({ type: "alarm-raised", at, issue: await openIssueOnce(repository, report) });
    }
  },
  async giveUp(job) {
    const { alarm: raised, problems } = job.document?.scheduling ?? {};
    if (raised && !problems) await job.dispatch({ type: "alarm-ended", at: raised.at });
  },
});
