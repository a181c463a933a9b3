import type { Unit } from "../../threads/model/documents.ts";
import { countTokens, type Usage } from "../../threads/model/usage.ts";
import type { BudgetUse } from "../../threads/views/budgets.ts";
import { formatDollars } from "../../threads/wording/format.ts";
import { formatAmount, formatShare, formatTokens, listCostParts } from "../../threads/wording/spending.ts";

export const getAmount = (usage: Usage | undefined, unit: Unit) =>
  usage ? (unit === "tokens" ? countTokens(usage) : (usage.dollars ?? 0)) : 0;

export const getFormat = (unit: Unit) => (unit === "tokens" ? formatTokens : formatDollars);

/** The largest first. What has no price is ordered by its tokens. */
export const compareUsage = (one: Usage | undefined, other: Usage | undefined, unit: Unit) =>
  getAmount(other, unit) - getAmount(one, unit) || getAmount(other, "tokens") - getAmount(one, "tokens");

export const Nothing = () => (
  <span class="quiet" role="img" aria-label="none">
    –
  </span>
);

/** The figure, and then what qualifies it. What has no price is never shown as $0. */
function listLines(usage: Usage, unit: Unit): string[] {
  const tokens = countTokens(usage);
  // A harness may report dollars and no tokens.
  if (unit === "tokens") return [tokens === 0 && usage.dollars ? "not reported" : formatTokens(tokens)];
  if (usage.dollars !== undefined) return listCostParts(usage).map((part, at) => (at ? `and ${part}` : part));
  return [
    formatTokens(tokens),
    usage.subscription > 0 && !usage.unpriced ? "on a subscription" : "with no price",
  ];
}

export function Amount({ usage, unit }: { usage?: Usage; unit: Unit }) {
  if (!usage) return <Nothing />;
  const [figure, ...notes] = listLines(usage, unit);
  return (
    <>
      <span class="amount">{figure}</span>
      {notes.map((note) => (
        <small> {note}</small>
      ))}
    </>
  );
}

/** The text says all that the bar shows. */
export const Bar = ({ share, level, text }: { share: number; level?: BudgetUse["level"]; text: string }) => (
  <small class={`bar ${level ?? "part"}`}>
    <progress value={Math.min(share, 1).toFixed(3)} aria-hidden="true" /> {text}
  </small>
);

function describeUse({ unit, limit, share, level }: BudgetUse, shown: Unit): string {
  const amount = formatAmount({ unit, amount: limit });
  const budget =
    unit === "tokens" ? `${amount} with no price` : shown === unit ? amount : "the dollar budget";
  return `${level === "used-up" ? "Used up: " : ""}${formatShare(share)} of ${budget}`;
}

export const Budgets = ({ uses, unit }: { uses: BudgetUse[]; unit: Unit }) => (
  <>
    {uses.map((use) => (
      <Bar share={use.share} level={use.level} text={describeUse(use, unit)} />
    ))}
  </>
);
