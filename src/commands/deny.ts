import { getUnansweredRequest } from "../threads/model/state.ts";
import type { Command } from "./shared/command.ts";
import { answerOpenRequest } from "./shared/permission.ts";

export const deny: Command = {
  name: "deny",
  syntax: "[text]",
  summary: "Refuse the agent's request for permission. It reads the text, and goes on.",
  approves: true,
  button: {
    label: "Deny",
    about: "approval",
    takesText: true,
    when: (thread) => getUnansweredRequest(thread) !== undefined,
  },
  decide: (request) => answerOpenRequest(request, "deny"),
};
