import { parseLeadingDuration } from "../config/schema/units.ts";
import { hold } from "../threads/issue/transitions.ts";
import { isSettled } from "../threads/model/state.ts";
import { formatTime } from "../threads/wording/format.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";

export const snooze = defineThreadCommand({
  name: "snooze",
  syntax: "<time>",
  summary: "Stop for a time, such as `30m`, `2h` or `3d`, then go on.",
  stopsWork: () => true,
  button: {
    label: "Snooze for a day",
    text: "1d",
    when: (thread) => !isSettled(thread) && thread.hold?.state !== "snoozed",
  },
  decide({ draft, thread, text }) {
    if (isSettled(thread)) return refuse(`Thread \`${thread.id}\` has ended. \`/resume\` continues it.`);
    const time = parseLeadingDuration(text.replace(/^for\s+/i, ""))?.time;
    if (time === undefined)
      return refuse(
        "Say for how long, with a unit after each number and up to 24 days: `/snooze 30m`, `/snooze 2h` or `/snooze 3d`.",
      );
    const until = draft.now + Math.ceil(time);
    hold(thread, { state: "snoozed", since: draft.now, until });
    return { reply: `Snoozed \`${thread.id}\` until ${formatTime(until)}. \`/resume\` goes on sooner.` };
  },
});
