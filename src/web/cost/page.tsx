import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { DAY_MS } from "../../threads/model/usage.ts";
import { hasVersion, readVisibleRepositories, type RequestContext } from "../context.ts";
import { Empty } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { History } from "./history.tsx";
import { ByIssue, readIssues } from "./issues.tsx";
import { Outcomes } from "./outcomes.tsx";
import { type Query, querySchema, Switch } from "./query.tsx";
import { ByHarness, ByPurpose, ByRepository, DayTotals, type RecentDay } from "./recent.tsx";

interface Props {
  c: RequestContext;
  repositories: KnownRepository[];
  now: number;
  query: Query;
}

async function Recent({ c, repositories, now, query }: Props) {
  const { ledger } = c.env.engine;
  const { unit } = query;
  const ids = repositories.map(({ id }) => id);
  const days = await Promise.all(
    (["Today", "Yesterday"] as const).map(async (name, ago): Promise<RecentDay> => {
      const time = now - ago * DAY_MS;
      return { name, time, spent: await ledger.readDays(ids, [time]) };
    }),
  );
  const active = new Set(days.flatMap((day) => day.spent.flatMap(({ repo, usage }) => (usage ? repo : []))));
  if (active.size === 0)
    return (
      <Empty>
        Nothing was metered today or yesterday. A harness that does not go through the model proxy is not
        metered.
      </Empty>
    );
  const recent = await Promise.all(
    repositories
      .filter(({ id }) => active.has(id))
      .map(async (one) => ({ ...one, budget: await ledger.readBudget(one.id) })),
  );
  const issues = await readIssues(c, recent, now, query);
  return (
    <>
      <DayTotals days={days} unit={unit} />
      <ByRepository days={days} unit={unit} repositories={recent} />
      <div class="halves">
        <ByHarness days={days} unit={unit} />
        <ByPurpose days={days} unit={unit} />
      </div>
      {issues.total > 0 && <ByIssue {...issues} query={query} />}
    </>
  );
}

/** It reads two keys for each repository and day, so an open page gets it again only once a minute. */
async function Period({ c, repositories, now, query }: Props) {
  const { ledger, tallies } = c.env.engine;
  const version = `period-${Math.floor(now / 60_000)}`;
  const attributes = { id: "period", "data-live": "", "data-version": version };
  if (hasVersion(c, version)) return <div {...attributes} data-unchanged="" />;
  const ids = repositories.map(({ id }) => id);
  const times = Array.from({ length: Number(query.days) }, (_, ago) => now - ago * DAY_MS).toReversed();
  const [spent, outcomes] = await Promise.all([ledger.readDays(ids, times), tallies.read(ids, times)]);
  return (
    <div {...attributes}>
      <section id="outcomes">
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
        <Outcomes tallies={outcomes} days={query.days} unit={query.unit} />
      </section>
      <section id="spending">
        <div class="heading">
          <h2>The last {query.days} days</h2>
          <Switch query={query} of="by" name="Split" label={(option) => `By ${option}`} section="spending" />
        </div>
        <History spent={spent} times={times} repositories={repositories} query={query} />
      </section>
    </div>
  );
}

export async function costPage(c: RequestContext): Promise<Response> {
  const query = querySchema.parse(c.req.query());
  const [repositories, now] = await Promise.all([readVisibleRepositories(c), c.env.engine.now()]);
  const props = { c, repositories, now, query };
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
        <Recent {...props} />
      </div>
      <Period {...props} />
    </div>,
  );
}
