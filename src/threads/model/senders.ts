// Who a request is from, as agents are told. A message's `by` is another matter: the person whom Coppice answers.

export const COPPICE = "Coppice";
const AUTOMATIC = ["fix", "ownership", "results", "weakened"];

const agentOf = ({ thread, repository }: { thread: string; repository?: string }) =>
  `the agent of thread ${repository ? `${repository}#` : ""}${thread}`;

export const scheduleNamed = (name: string) => `the schedule \`${name}\``;
export const planOf = (planner: string) => `the plan of thread ${planner}`;
export const botsNamed = (logins: string[]) =>
  `the review bot${logins.length > 1 ? "s" : ""} ${logins.join(", ")}`;
export const reviewerOn = (harness: string) => `the reviewing agent (${harness})`;

/** The fields of a message from this actor. Agents and the operator act with a person's login. */
export function sentBy({ login, agent, operator }: { login: string; agent?: string; operator?: true }) {
  return { by: login, from: agent ? agentOf({ thread: agent }) : operator && "the operator of Coppice" };
}

export function getSender(
  { delegation }: { delegation?: { by: { thread: string; repository?: string }[] } },
  { origin, by, from, replyTo }: { origin: string; by: string; from?: string; replyTo?: object },
): string {
  if (from) return from;
  const parent = delegation?.by.at(-1);
  if (origin === "task" && parent) return agentOf(parent);
  // A person who asks for a merge is always answered.
  return AUTOMATIC.includes(origin) || (origin === "merge" && !replyTo) ? COPPICE : by;
}
