import { tokens } from "../config/schema/units.ts";
import { firstLine } from "../text/words.ts";
import {
  getAmountSpent,
  getBlockingLimit,
  getBudgetLimit,
  resumeAfterRaise,
} from "../threads/issue/budgets.ts";
import type { BudgetLimit } from "../threads/model/documents.ts";
import { getUsage } from "../threads/model/state.ts";
import type { Usage } from "../threads/model/usage.ts";
import { formatIds, paragraphs, table } from "../threads/wording/format.ts";
import { NO_THREAD } from "../threads/wording/notices.ts";
import {
  BUDGET_NAMES,
  formatAmount,
  formatCost,
  formatRaiseCommand,
  formatTokenUsage,
} from "../threads/wording/spending.ts";
import { type Command, type CommandRequest, refuse } from "./shared/command.ts";

const SYNTAX =
  /^(?:(?<scope>run|issue|day)\s+)?(?<more>\+)?\s*(?<sign>\$)?\s*(?<number>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+)\s*(?<times>[kmb])?\s*(?<unit>\$|usd|dollars?|tokens?)?\.?$/;
const USAGE =
  "Give an amount, as in `/budget $40`, `/budget run +$5` or `/budget day 500M tokens`. `/budget` alone shows what is spent.";
/** A larger number with no unit was probably meant as tokens. */
const MAX_UNITLESS_DOLLARS = 9999;

export const budget: Command = {
  name: "budget",
  syntax: "[run|issue|day] [[+]<amount>]",
  summary:
    "Show what is spent, or set a budget, as `$40` or `50M tokens`. With no scope it sets the one that stopped the work, or else the issue's. What it had stopped goes on.",
  button: {
    label: "Set budget",
    ifEmpty: "Type an amount first, such as `$40` or `+$10`.",
    takesText: true,
    when: ({ hold }) => hold?.state === "needs-you" && hold.limit !== undefined,
  },
  decide(request) {
    const { draft, actor, spending } = request;
    const { issue } = draft;
    const line = firstLine(request.text).toLowerCase();
    if (!line) return { reply: report(request) };
    const stopped = [...request.threads, ...issue.threads].map(getBlockingLimit).find(Boolean);
    const limit = parseLimit(request, line.trim(), stopped);
    if (typeof limit === "string") return refuse(limit);

    const { scope, unit, amount } = limit;
    if (scope === stopped?.scope && unit !== stopped.unit)
      return refuse(
        `It is the budget in ${stopped.unit} that has stopped the work. ${formatRaiseCommand(stopped)} raises that.`,
      );
    const spent = getAmountSpent(spending[scope], unit);
    if (scope === stopped?.scope && amount <= spent) {
      const used = unit === "dollars" ? formatCost(spending[scope]) : formatAmount({ unit, amount: spent });
      return refuse(
        `${used} is spent already, so the work would stay stopped. Name more, or add to it, as in \`/budget +${unit === "dollars" ? "$10" : "10M tokens"}\`.`,
      );
    }
    const done = `Set ${BUDGET_NAMES[scope]} to ${formatAmount(limit)}.`;
    if (scope === "day") {
      draft.addEffect({ type: "raise-budget", unit, amount, by: actor.login, at: draft.now });
      return { reply: amount > spent ? `${done} Threads that it had stopped go on.` : done };
    }
    if (issue.threads.length === 0 && !spending.issue) return refuse(NO_THREAD);
    issue.limits = { ...issue.limits, [scope]: { ...issue.limits?.[scope], [unit]: amount } };
    const resumed = amount > spent ? resumeAfterRaise(draft, limit, actor.login) : [];
    return { reply: resumed.length > 0 ? `${done} Resumed ${formatIds(resumed)}.` : done };
  },
};

function parseLimit(
  { draft: { issue }, spending }: CommandRequest,
  text: string,
  stopped?: BudgetLimit,
): BudgetLimit | string {
  const { scope: named, more, sign, number, times = "", unit: word } = SYNTAX.exec(text)?.groups ?? {};
  if (!number) return USAGE;
  const digits = number.replaceAll(",", "");
  const inTokens = word?.startsWith("token") ?? (!sign && times !== "");
  if (inTokens ? sign : times) return USAGE;
  const given = inTokens ? tokens.safeParse(digits + times).data : Number(digits);
  if (!given) return "A budget must be more than zero. `/stop` stops the work.";
  if (!sign && !word && !times && (stopped?.unit === "tokens" || given > MAX_UNITLESS_DOLLARS))
    return `That could be dollars or tokens. Write \`$${digits}\` or \`${digits} tokens\`.`;

  const unit = inTokens ? "tokens" : "dollars";
  const scope = (["run", "issue", "day"] as const).find((one) => one === named) ?? stopped?.scope ?? "issue";
  const from = Math.max(
    getBudgetLimit(issue, spending, { scope, unit }),
    getAmountSpent(spending[scope], unit),
  );
  return { scope, unit, amount: more ? Number((from + given).toFixed(6)) : given };
}

function report({ draft: { issue }, spending }: CommandRequest): string {
  const limits = (scope: BudgetLimit["scope"]) =>
    (["dollars", "tokens"] as const)
      .map((unit) => formatAmount({ unit, amount: getBudgetLimit(issue, spending, { scope, unit }) }))
      .join(" and ");
  const row = (name: string, usage: Usage | undefined, limit = "") => [
    name,
    usage ? formatCost(usage) : "nothing metered",
    formatTokenUsage(usage),
    limit,
  ];
  const rows = [
    ...issue.threads.map((thread) => row(`Thread \`${thread.id}\``, getUsage(thread))),
    row("This issue", spending.issue, limits("issue")),
    row("The repository today (UTC)", spending.day, limits("day")),
    row("The repository in all", spending.repository),
  ];
  return paragraphs(
    table(["", "Cost", "Tokens", "Budget"], rows),
    `A run may spend ${limits("run")}. Dollars are estimates. A budget in tokens limits what has no price: subscriptions and unpriced models. A thread's row counts its finished runs and reviews.`,
  );
}
