import { resume, settle } from "../threads/issue/transitions.ts";
import type { Thread } from "../threads/model/documents.ts";
import { getFamily, isMerged, isSettled } from "../threads/model/state.ts";
import { formatCappedList } from "../threads/wording/repository/batch.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { prepareForWork } from "./shared/work.ts";

const formatName = ({ id, pull }: Thread) => (pull ? `#${pull.number}` : `thread \`${id}\``);

export const pick = defineThreadCommand({
  name: "pick",
  syntax: "",
  summary: "Keep this alternative, and close the others. Merging one does the same.",
  button: {
    label: "Pick",
    about: "commit",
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
    const closed = formatCappedList(others.map(formatName));
    return { reply: `Picked ${formatName(thread)}. Closed ${closed}. No branch is deleted.` };
  },
});
