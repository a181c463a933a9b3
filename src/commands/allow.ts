import { firstLine } from "../text/words.ts";
import { getUnansweredRequest } from "../threads/model/state.ts";
import { type Command, refuse } from "./shared/command.ts";
import { answerOpenRequest } from "./shared/permission.ts";

export const allow: Command = {
  name: "allow",
  syntax: "[all]",
  summary:
    "Grant the agent's request for permission. `all` also grants those that follow, until its present task is done.",
  approves: true,
  button: { label: "Allow", about: "approval", when: (thread) => getUnansweredRequest(thread) !== undefined },
  decide(request) {
    const word = firstLine(request.text).toLowerCase();
    if (!["", "all"].includes(word.trim()))
      return refuse("`/allow` takes no text but `all`. To have it done differently, use `/deny <text>`.");
    return answerOpenRequest(request, word ? "allow-all" : "allow");
  },
};
