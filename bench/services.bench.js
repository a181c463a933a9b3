import { expect, test } from "vitest";
import { provideServices } from "../test/environment/services-fixtures.js";
import { sandboxWith } from "../test/sandbox/fixtures.js";
import { openTestStore } from "../test/support/tool-store.js";
import { median, report, time, timed } from "./figures.js";

const ROUNDS = 9;
const TARGET_MS = 2000;

const SERVICE = { version: "*", user: "app", password: "secret" };

/** Each writes, so that the step's data must be kept. */
const WRITES = {
  postgres: `psql -c "create table step$STEP (id int)"`,
  redis: `test "$(redis-cli incr steps)" = "$STEP"`,
  mysql: `mysql -u app test -e "create table step$STEP (id int)"`,
};

test("services", async () => {
  const sandbox = await sandboxWith();
  const provider = { sandbox, store: openTestStore(sandbox) };
  const plain = await provideServices(provider, {});

  for (const names of [["postgres"], ["redis"], ["mysql"], Object.keys(WRITES)]) {
    // This installs the servers and makes their templates.
    const services = Object.fromEntries(names.map((name) => [name, SERVICE]));
    const { checkout, versions } = await provideServices(provider, services);
    expect(Object.keys(versions)).toEqual(names);
    const script = names.map((name) => WRITES[name]).join("; ");
    const [baseline, first, second, again] = [[], [], [], []];
    for (let count = 0; count < ROUNDS; count++) {
      const [without, { lines }] = [plain.checkout(), checkout()];
      baseline.push(await timed(() => without.lines("true")));
      first.push(await timed(() => lines(script, { step: 1, env: { STEP: "1" } })));
      second.push(await timed(() => lines(script, { step: 2, env: { STEP: "2" } })));
      again.push(await timed(() => lines(script, { step: 1, env: { STEP: "1" } })));
    }
    const added = Math.max(median(first), median(second), median(again)) - median(baseline);
    report(`services (${names.map((name) => `${name} ${versions[name]}`).join(", ")})`, {
      ours: `${time(median(first))} for a first step, ${time(median(second))} for the next, ${time(median(again))} for the first again (slowest ${time(Math.max(...first, ...second, ...again))})`,
      baseline: `${time(median(baseline))} with no service`,
      ratio: `adds ${time(added)}`,
      target: `adds at most ${time(TARGET_MS)}`,
      met: added <= TARGET_MS,
    });
  }
});
