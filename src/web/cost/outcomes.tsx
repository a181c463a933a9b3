import { formatCount } from "../../text/words.ts";
import type { Unit } from "../../threads/model/documents.ts";
import { scaleUsage } from "../../threads/model/usage.ts";
import { type Tally, sumTallies } from "../../threads/views/tallies.ts";
import { formatCost, formatShare } from "../../threads/wording/spending.ts";
import { Empty, Table } from "../parts/basics.tsx";
import { Amount, getAmount, getFormat, Nothing } from "./amounts.tsx";

/** A figure, over the counts that it comes from. */
const Figure = ({ value, counts }: { value?: string; counts: string[] }) => (
  <>
    {value === undefined ? <Nothing /> : <span class="amount">{value}</span>}
    {counts.filter(Boolean).map((line) => (
      <small> {line}</small>
    ))}
  </>
);

function Row({
  harness,
  model,
  counts,
  usage,
  unit,
}: ReturnType<typeof sumTallies>[number] & { unit: Unit }) {
  const { threads, pulls, merged, closed, proved, unweighed, fixRounds } = counts;
  const open = pulls - merged - closed;
  const unmerged = [open > 0 && `${open} open`, closed > 0 && `${closed} closed`];
  const share = (count: number) => (pulls > 0 ? formatShare(count / pulls) : undefined);
  const ofPulls = (count: number) => (pulls > 0 ? `${count} of ${formatCount(pulls, "PR")}` : "no PRs");
  const spent = unit === "dollars" ? formatCost(usage) : getFormat(unit)(getAmount(usage, unit));
  return (
    <tr>
      <th scope="row">
        {harness} <span class="model">{model ?? "default model"}</span>
        <small> {threads > 0 ? formatCount(threads, "thread") : "only runs in others' threads"}</small>
      </th>
      <td data-label="Merged">
        <Figure value={share(merged)} counts={[ofPulls(merged), unmerged.filter(Boolean).join(", ")]} />
      </td>
      <td data-label="Proved">
        <Figure
          value={share(proved)}
          counts={[ofPulls(proved), unweighed > 0 ? `${unweighed} had no test results` : ""]}
        />
      </td>
      <td data-label="Fix rounds per PR">
        <Figure
          value={pulls > 0 ? (fixRounds / pulls).toFixed(2) : undefined}
          counts={[pulls > 0 ? `${fixRounds} in ${formatCount(pulls, "PR")}` : "no PRs"]}
        />
      </td>
      <td data-label="Per merged PR">
        <Amount usage={merged > 0 ? scaleUsage(usage, 1 / merged) : undefined} unit={unit} />
        <small> {usage ? `${spent} for ${merged > 0 ? merged : "none"} merged` : "not metered"}</small>
      </td>
    </tr>
  );
}

export function Outcomes({ tallies, days, unit }: { tallies: Tally[]; days: string; unit: Unit }) {
  const rows = sumTallies(tallies);
  if (rows.length === 0) return <Empty>No thread that began in these {days} days has finished a run.</Empty>;
  const cost = `${unit === "dollars" ? "Dollars" : "Tokens"} per merged PR`;
  return (
    <div class="outcomes stacks">
      <Table name="Outcomes" head={["Harness and model", "Merged", "Proved", "Fix rounds per PR", cost]}>
        {rows.map((row) => (
          <Row {...row} unit={unit} />
        ))}
      </Table>
      <p class="quiet">
        Of the threads that began in these {days} days. The cost is all that they took, merged or not: runs,
        planning, reviews, <code>/ask</code> and <code>/learn</code>.
      </p>
    </div>
  );
}
