import { DAY_MS } from "../../threads/model/usage.ts";
import { readVisibleRepositories, type RequestContext } from "../context.ts";
import { Empty } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { History } from "./history.tsx";
import { ByIssue, readIssues } from "./issues.tsx";
import { Outcomes } from "./outcomes.tsx";
import { querySchema, Switch } from "./query.tsx";
import { ByHarness, ByPurpose, ByRepository, DayTotals, type RecentDay } from "./recent.tsx";

export async function costPage(c: RequestContext): Promise<Response> {
  const { engine } = c.env;
  const query = querySchema.parse(c.req.query());
  const { unit } = query;
  const [repositories, now] = await Promise.all([readVisibleRepositories(c), engine.now()]);
  const ids = repositories.map(({ id }) => id);
  const times = Array.from({ length: Number(query.days) }, (_, ago) => now - ago * DAY_MS).toReversed();
  const [spent, tallies] = await Promise.all([
    engine.ledger.readDays(ids, times),
    engine.tallies.read(ids, times),
  ]);
  const days = (["Today", "Yesterday"] as const).map((name, ago): RecentDay => {
    const time = now - ago * DAY_MS;
    return { name, time, spent: spent.filter((day) => day.time === time) };
  });
  const active = new Set(days.flatMap((day) => day.spent.flatMap(({ repo, usage }) => (usage ? repo : []))));
  const recent = await Promise.all(
    repositories
      .filter(({ id }) => active.has(id))
      .map(async (one) => ({ ...one, budget: await engine.ledger.readBudget(one.id) })),
  );
  const issues = await readIssues(c, recent, now, query);

  return page(
    c,
    { title: "Cost", tab: "Cost" },
    <div class="cost">
      <div class="heading">
        <h1>Cost</h1>
        <Switch query={query} of="unit" name="Unit" label={(option) => `In ${option}`} />
      </div>
      <p class="quiet">Dollars are estimates, from list prices. Days and daily budgets begin at 00:00 UTC.</p>
      <div id="recent" data-live="">
        {recent.length === 0 ? (
          <Empty>
            Nothing was metered today or yesterday. A harness that does not go through the model proxy is not
            metered.
          </Empty>
        ) : (
          <>
            <DayTotals days={days} unit={unit} />
            <ByRepository days={days} unit={unit} repositories={recent} />
            <div class="halves">
              <ByHarness days={days} unit={unit} />
              <ByPurpose days={days} unit={unit} />
            </div>
            {issues.total > 0 && <ByIssue {...issues} query={query} />}
          </>
        )}
      </div>
      <section id="outcomes" data-live="">
        <div class="heading">
          <h2>Outcomes</h2>
          <Switch
            query={query}
            of="days"
            name="Period"
            label={(count) => `${count} days`}
            section="outcomes"
          />
        </div>
        <Outcomes tallies={tallies} days={query.days} unit={unit} />
      </section>
      <section id="spending" data-live="">
        <div class="heading">
          <h2>The last {query.days} days</h2>
          <Switch query={query} of="by" name="Split" label={(option) => `By ${option}`} section="spending" />
        </div>
        <History spent={spent} times={times} repositories={repositories} query={query} />
      </section>
    </div>,
  );
}
