import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { type DaySpending, formatDay, sumUsage, type Usage } from "../../threads/model/usage.ts";
import { formatTokenUsage } from "../../threads/wording/spending.ts";
import { Empty, Table } from "../parts/basics.tsx";
import { Amount, compareUsage, getAmount, getFormat, Nothing } from "./amounts.tsx";
import { BarChart, MAX_SERIES } from "./chart.tsx";
import { linkTo, type Query } from "./query.tsx";

interface Spent {
  day: string;
  /** Of a repository, or a harness. */
  name: string;
  usage?: Usage;
}

function sumBy(all: Spent[], by: "day" | "name"): Map<string, Usage | undefined> {
  const totals = new Map<string, Usage | undefined>();
  for (const spent of all) totals.set(spent[by], sumUsage([totals.get(spent[by]), spent.usage]));
  return totals;
}

interface HistoryProps {
  spent: DaySpending[];
  /** The days of the period, the oldest first. */
  times: number[];
  repositories: KnownRepository[];
  query: Query;
}

/** A chart of the period, and each of its figures in a table, since a phone has no hover. */
export function History({ spent, times, repositories, query }: HistoryProps) {
  const { by, unit, days } = query;
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  const all = spent.flatMap(({ repo, time, usage, byHarness }): Spent[] => {
    if (!usage) return [];
    const day = formatDay(time);
    if (by === "repository") return [{ day, name: names.get(repo) ?? "", usage }];
    return [...byHarness].map(([name, used]) => ({ day, name, usage: used }));
  });
  if (all.length === 0) return <Empty>Nothing was metered in these {days} days.</Empty>;

  const ranked = [...sumBy(all, "name")].toSorted(([, one], [, other]) => compareUsage(one, other, unit));
  const own = ranked.slice(0, ranked.length > MAX_SERIES ? MAX_SERIES - 1 : undefined).map(([name]) => name);
  const series = own.map((name) => ({
    name,
    byDay: sumBy(
      all.filter((one) => one.name === name),
      "day",
    ),
  }));
  const others = all.filter(({ name }) => !own.includes(name));
  if (others.length > 0) series.push({ name: "all others", byDay: sumBy(others, "day") });
  const columns = times.map(formatDay).map((label) => ({
    label,
    amounts: series.map(({ byDay }) => getAmount(byDay.get(label), unit)),
  }));
  const total = sumUsage(all.map(({ usage }) => usage));
  const byDay = [...sumBy(all, "day")].toSorted(([one], [other]) => other.localeCompare(one));
  const split = series.length > 1 ? series : [];
  const title = by === "harness" ? "Harness" : "Repository";

  return (
    <>
      <p class="period-total">
        <Amount usage={total} unit={unit} /> in {days} days
      </p>
      {getAmount(total, unit) > 0 ? (
        <BarChart
          name={`${unit} by day and ${by}`}
          series={series.map(({ name }) => name)}
          columns={columns}
          format={getFormat(unit)}
        />
      ) : (
        unit === "dollars" && (
          <Empty>
            None of it cost dollars.{" "}
            <a href={linkTo(query, { unit: "tokens" }, "spending")}>Chart the tokens</a>
          </Empty>
        )
      )}
      <div class="stacks">
        <Table name={`${days} days by ${by}`} head={[title, `${days} days`, "Tokens in and out"]}>
          {ranked.map(([name, usage]) => (
            <tr>
              <th scope="row">{name}</th>
              <td data-label={`${days} days`}>
                <Amount usage={usage} unit={unit} />
              </td>
              <td data-label="Tokens in and out">{formatTokenUsage(usage)}</td>
            </tr>
          ))}
        </Table>
      </div>
      <details id="by-day" class="by-day">
        <summary>The figures of each day</summary>
        <Table name="By day" head={["Day", "In all", ...split.map(({ name }) => name)]}>
          {byDay.map(([day, usage]) => (
            <tr>
              <th scope="row">{day}</th>
              <td>
                <Amount usage={usage} unit={unit} />
              </td>
              {split.map((one) => {
                const amount = getAmount(one.byDay.get(day), unit);
                return (
                  <td>{amount > 0 ? <span class="amount">{getFormat(unit)(amount)}</span> : <Nothing />}</td>
                );
              })}
            </tr>
          ))}
        </Table>
      </details>
    </>
  );
}
