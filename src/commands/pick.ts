import { resume, settle } from "../threads/issue/transitions.ts";
import { getFamily, isMerged, isSettled } from "../threads/model/state.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { prepareForWork } from "./shared/work.ts";

export const pick = defineThreadCommand({
  name: "pick",
  syntax: "",
  summary: "Keep this alternative, and close the others. Merging one does the same.",
  button: {
    label: "Pick",
    confirm: "Keep this alternative, and close the others?",
    when: (thread, alternatives) => alternatives > 0 && !thread.kind,
  },
  decide({ draft, thread, actor }) {
    const refusal = prepareForWork(draft, thread);
    if (refusal) return refusal;
    const others = getFamily(draft.issue, thread).filter(
      (other) => other !== thread && !isMerged(other) && (!isSettled(other) || other.pull?.state === "open"),
    );
    if (others.length === 0)
      return refuse(`Thread \`${thread.id}\` has no open alternative. \`/fork\` makes one.`);
    for (const other of others) settle(draft, other, "not-picked");
    if (isSettled(thread)) resume(draft, thread, actor.login);
    const names = others.map(({ id, pull }) => (pull ? `\`${id}\` (#${pull.number})` : `\`${id}\``));
    return { reply: `Picked \`${thread.id}\`. Settled ${names.join(", ")}; their work is kept.` };
  },
});
