// Today and yesterday, in total and by repository, harness and kind of work.

import type { Budget } from "../../config/schema/repository.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import type { Unit } from "../../threads/model/documents.ts";
import {
  type DaySpending,
  formatDay,
  type Purpose,
  PURPOSES,
  subtractUsage,
  sumUsage,
  type Usage,
} from "../../threads/model/usage.ts";
import { listBudgetUses } from "../../threads/views/budgets.ts";
import { formatShare } from "../../threads/wording/spending.ts";
import { Table } from "../parts/basics.tsx";
import { Amount, Bar, Budgets, compareUsage, getAmount } from "./amounts.tsx";

export interface RecentDay {
  name: "Today" | "Yesterday";
  time: number;
  /** One for each repository. */
  spent: DaySpending[];
}

/** A repository that spent today or yesterday. `budget` is that of its config as last read. */
export type RecentRepository = KnownRepository & { budget?: Budget };

interface Props {
  days: RecentDay[];
  unit: Unit;
}

const PURPOSE_NAMES: Record<Purpose, string> = {
  run: "Runs",
  review: "Reviews",
  ask: "/ask",
  learn: "/learn",
};

export const getTotal = (spent: DaySpending[]) => sumUsage(spent.map(({ usage }) => usage));

export const DayTotals = ({ days, unit }: Props) => (
  <div class="day-totals">
    {days.map(({ name, time, spent }) => {
      const usage = getTotal(spent);
      return (
        <section class="card" aria-label={name}>
          <p class="quiet">
            {name} <small>{formatDay(time)} UTC</small>
          </p>
          <p>{usage ? <Amount usage={usage} unit={unit} /> : <span class="amount quiet">Nothing</span>}</p>
        </section>
      );
    })}
  </div>
);

export function ByRepository({ days, unit, repositories }: Props & { repositories: RecentRepository[] }) {
  const rows = repositories
    .map((repository) => {
      const cells = days.flatMap(({ name, spent }) => {
        const day = spent.find(({ repo }) => repo === repository.id);
        return day ? { ...day, budget: name === "Today" ? repository.budget : day.budget } : [];
      });
      return { repository, cells, usage: getTotal(cells) };
    })
    .toSorted((one, other) => compareUsage(one.usage, other.usage, unit));
  return (
    <section>
      <h2>By repository</h2>
      <Table name="By repository" head={["Repository", ...days.map(({ name }) => `${name}, and its budget`)]}>
        {rows.map(({ repository, cells }) => (
          <tr id={`cost-${repository.id}`}>
            <th scope="row">{repository.name}</th>
            {cells.map(({ usage, budget, dayLimit }) => (
              <td>
                <Amount usage={usage} unit={unit} />
                {budget && (
                  <Budgets
                    uses={listBudgetUses({ config: { budget } }, dayLimit, "day", usage)}
                    unit={unit}
                  />
                )}
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </section>
  );
}

interface Part {
  name: string;
  pick(this: void, day: DaySpending): Usage | undefined;
}

/** These have no budget of their own, so each stands against the day's total. */
function Shares({ days, unit, of, parts }: Props & { of: string; parts: Part[] }) {
  const title = `By ${of.toLowerCase()}`;
  return (
    <section>
      <h2>{title}</h2>
      <Table name={title} head={[of, ...days.map(({ name }) => name)]}>
        {parts.map(({ name, pick }) => (
          <tr>
            <th scope="row">{name}</th>
            {days.map(({ spent }) => {
              const usage = sumUsage(spent.map(pick));
              const share = getAmount(usage, unit) / getAmount(getTotal(spent), unit);
              return (
                <td>
                  <Amount usage={usage} unit={unit} />
                  {share > 0 && <Bar share={share} text={`${formatShare(share)} of the day`} />}
                </td>
              );
            })}
          </tr>
        ))}
      </Table>
    </section>
  );
}

export function ByHarness({ days, unit }: Props) {
  const all = days.flatMap(({ spent }) => spent);
  const parts = [...new Set(all.flatMap(({ byHarness }) => [...byHarness.keys()]))]
    .map((name): Part => ({ name, pick: ({ byHarness }) => byHarness.get(name) }))
    .toSorted((one, other) => compareUsage(sumUsage(all.map(one.pick)), sumUsage(all.map(other.pick)), unit));
  return <Shares days={days} unit={unit} of="Harness" parts={parts} />;
}

/** Format 1 did not record what its spending was for. */
function getUnsorted({ usage, byPurpose }: DaySpending): Usage | undefined {
  const rest = usage && subtractUsage(usage, sumUsage([...byPurpose.values()]));
  return getAmount(rest, "tokens") > 0 || getAmount(rest, "dollars") > 0.001 ? rest : undefined;
}

export function ByPurpose({ days, unit }: Props) {
  const parts = [
    ...PURPOSES.map((one): Part => ({
      name: PURPOSE_NAMES[one],
      pick: ({ byPurpose }) => byPurpose.get(one),
    })),
    { name: "Before the upgrade", pick: getUnsorted },
  ].filter(({ pick }) => days.some(({ spent }) => spent.some(pick)));
  return <Shares days={days} unit={unit} of="Kind of work" parts={parts} />;
}
