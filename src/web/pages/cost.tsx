import { z } from "zod";
import { sumUsage, countTokens, type Usage } from "../../threads/model/usage.ts";
import { formatDollars } from "../../threads/wording/format.ts";
import { formatCost, formatTokens, formatTokenUsage } from "../../threads/wording/spending.ts";
import { readVisibleRepositories, type RequestContext } from "../context.ts";
import { BarChart, MAX_SERIES } from "../parts/chart.tsx";
import { Choices, Empty, Table } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";

const DAY_MS = 24 * 3600_000;
const OPTIONS = {
  by: ["repository", "harness"],
  days: ["7", "30", "90"],
  unit: ["dollars", "tokens"],
} as const;
const querySchema = z.object({
  by: z.enum(OPTIONS.by).catch("repository"),
  days: z.enum(OPTIONS.days).catch("30"),
  unit: z.enum(OPTIONS.unit).catch("dollars"),
});

interface Spent {
  day: string;
  repository: string;
  harness: string;
  usage: Usage;
}

const formatDay = (time: number) => new Date(time).toISOString().slice(0, 10);

function totalsBy(all: Spent[], by: "day" | "repository" | "harness"): [string, Usage | undefined][] {
  const totals = new Map<string, Usage | undefined>();
  for (const spent of all) totals.set(spent[by], sumUsage([totals.get(spent[by]), spent.usage]));
  return [...totals];
}

const Totals = ({ name, rows }: { name: string; rows: [string, Usage | undefined][] }) => (
  <section class={`by-${name.toLowerCase()}`}>
    <h2>By {name.toLowerCase()}</h2>
    <Table name={`By ${name.toLowerCase()}`} minor={[3]} head={[name, "Cost", "Tokens"]}>
      {rows.map(([label, usage]) => (
        <tr>
          <th scope="row">{label}</th>
          <td class="wraps">{formatCost(usage)}</td>
          <td>{formatTokenUsage(usage)}</td>
        </tr>
      ))}
    </Table>
  </section>
);

export async function costPage(c: RequestContext): Promise<Response> {
  const { engine } = c.env;
  const query = querySchema.parse(c.req.query());
  const { by, days, unit } = query;
  const [repositories, now] = await Promise.all([readVisibleRepositories(c), engine.now()]);
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  const times = Array.from({ length: Number(days) }, (_, index) => now - (Number(days) - 1 - index) * DAY_MS);
  const all = (await engine.ledger.byDay([...names.keys()], times)).map(({ repo, time, ...rest }) => ({
    ...rest,
    day: formatDay(time),
    repository: names.get(repo) ?? "",
  }));

  const getAmount = (usage?: Usage) =>
    usage ? (unit === "tokens" ? countTokens(usage) : (usage.dollars ?? 0)) : 0;
  const ranked = (key: typeof by) =>
    totalsBy(all, key).toSorted(([, one], [, other]) => getAmount(other) - getAmount(one));
  const charted = ranked(by).flatMap(([name, usage]) => (getAmount(usage) > 0 ? name : []));
  const series = charted.length > MAX_SERIES ? [...charted.slice(0, MAX_SERIES - 1), "all others"] : charted;
  const columns = times.map((time) => ({ label: formatDay(time), amounts: series.map(() => 0) }));
  for (const spent of all) {
    const { amounts = [] } = columns.find(({ label }) => label === spent.day) ?? {};
    const index = Math.min(charted.indexOf(spent[by]), MAX_SERIES - 1);
    if (index >= 0) amounts[index] = (amounts[index] ?? 0) + getAmount(spent.usage);
  }
  const choices = (key: keyof typeof OPTIONS, label: (option: string) => string) =>
    OPTIONS[key].map((option) => ({
      label: label(option),
      href: `/cost?${new URLSearchParams({ ...query, [key]: option }).toString()}`,
      chosen: query[key] === option,
    }));

  return page(
    c,
    { title: "Cost", tab: "Cost" },
    <>
      <h1>Cost</h1>
      <div class="buttons">
        <Choices name="Period" choices={choices("days", (option) => `${option} days`)} />
        <Choices name="Split" choices={choices("by", (option) => `By ${option}`)} />
        <Choices name="Unit" choices={choices("unit", (option) => `In ${option}`)} />
      </div>
      {all.length === 0 ? (
        <Empty>
          Nothing was metered in these days. A harness that does not go through the model proxy is not
          metered.
        </Empty>
      ) : (
        <>
          <p>
            <strong>{formatCost(sumUsage(all.map(({ usage }) => usage)))}</strong> in {days} days.{" "}
            <span class="quiet">Dollars are estimates, and days are in UTC.</span>
          </p>
          {series.length > 0 ? (
            <BarChart
              name={`${unit} by day and ${by}`}
              series={series}
              columns={columns}
              format={unit === "tokens" ? formatTokens : formatDollars}
            />
          ) : (
            <Empty>None of it has a price. Show it in tokens.</Empty>
          )}
          <div class="halves">
            <Totals name="Repository" rows={ranked("repository")} />
            <Totals name="Harness" rows={ranked("harness")} />
          </div>
          <Totals
            name="Day"
            rows={totalsBy(all, "day").toSorted(([one], [other]) => other.localeCompare(one))}
          />
        </>
      )}
    </>,
  );
}
