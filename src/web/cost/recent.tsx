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
import { Pill, Table } from "../parts/basics.tsx";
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

const getTotal = (spent: { usage?: Usage }[]) => sumUsage(spent.map(({ usage }) => usage));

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

function listDays(repository: RecentRepository, days: RecentDay[]) {
  return days.flatMap(({ name, spent }) => {
    const day = spent.find(({ repo }) => repo === repository.id);
    if (!day) return [];
    // Nothing can be spent in a lost repository, so it has no budget left to show.
    const present = repository.lost ? undefined : repository.budget;
    const budget = name === "Today" ? present : day.budget;
    const uses = budget ? listBudgetUses({ config: { budget } }, day.dayLimit, "day", day.usage) : [];
    return { name, usage: day.usage, uses };
  });
}

export function ByRepository({ days, unit, repositories }: Props & { repositories: RecentRepository[] }) {
  const rows = repositories
    .map((repository) => ({ repository, cells: listDays(repository, days) }))
    .toSorted((one, other) => compareUsage(getTotal(one.cells), getTotal(other.cells), unit));
  const isStopping = rows.some(({ cells: [today] }) => today?.uses.some(({ level }) => level === "used-up"));
  return (
    <section class="stacks">
      <h2>By repository</h2>
      <Table name="By repository" head={["Repository", ...days.map(({ name }) => `${name}, and its budget`)]}>
        {rows.map(({ repository: { id, name, lost }, cells }) => (
          <tr id={`cost-${id}`}>
            <th scope="row">
              {name} {lost && <Pill tone="calm">no access</Pill>}
            </th>
            {cells.map((day) => (
              <td data-label={day.name}>
                <Amount usage={day.usage} unit={unit} />
                <Budgets uses={day.uses} unit={unit} />
              </td>
            ))}
          </tr>
        ))}
      </Table>
      {isStopping && (
        <p class="note refused">
          A budget for today is used up. Each thread that it stops waits in the <a href="/">inbox</a>, where
          you can raise it.
        </p>
      )}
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
    <section class="stacks">
      <h2>{title}</h2>
      <Table name={title} head={[of, ...days.map(({ name }) => name)]}>
        {parts.map(({ name, pick }) => (
          <tr>
            <th scope="row">{name}</th>
            {days.map(({ name: day, spent }) => {
              const usage = sumUsage(spent.map(pick));
              const share = getAmount(usage, unit) / getAmount(getTotal(spent), unit);
              return (
                <td data-label={day}>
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
