import { expect, test } from "vitest";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { decideRepository, parseRepository } from "../../src/threads/repository/decide.ts";
import { DIGEST } from "../../src/threads/repository/schedules/documents.ts";

const WEEKDAYS = 'digest: { cron: "0 8 * * 1-5", timezone: Europe/Berlin }';
const read = (text) => parseRepositoryConfig([{ name: "coppice.yml", text }]);
const toIso = (time) => new Date(time).toISOString().slice(0, 16);

/** Each step returns its effects, with their times. It starts on a Friday at noon, before the clocks change. */
function clock() {
  let now = Date.parse("2027-03-26T12:00Z");
  let reading;
  const self = {
    timer: () => self.document?.scheduling.digest,
    tell(event) {
      const { document = self.document, effects = [] } =
        decideRepository(self.document, { ...event, installation: 1 }, now) ?? {};
      self.document = document && parseRepository(JSON.stringify(document));
      return effects.map(({ effect: { type, time }, at = time }) => (at ? `${type} ${toIso(at)}` : type));
    },
    push: (text) => self.tell({ type: "schedules-read", readAt: now, reading: (reading = read(text)) }),
    tick(time, due = self.timer().next) {
      now = Date.parse(time);
      return self.tell({
        type: "ticked",
        name: DIGEST,
        due,
        readAt: now,
        reading,
        issueStatuses: [],
        mark: { at: now },
      });
    },
  };
  return self;
}

test("each time gives one digest, and missed times give that of the latest", () => {
  const repo = clock();
  expect(repo.push(WEEKDAYS)).toEqual(["tick 2027-03-29T06:00"]);
  const { next } = repo.timer();
  expect(repo.tick("2027-03-29T06:00Z")).toEqual(["post-digest 2027-03-29T06:00", "tick 2027-03-30T06:00"]);
  expect(repo.tick("2027-03-29T06:01Z", next)).toEqual([]);
  expect(repo.tick("2027-04-04T10:00Z")).toEqual(["post-digest 2027-04-02T06:00", "tick 2027-04-05T06:00"]);
});

test("a new time keeps the issue and the period, and a removed key posts nothing more", () => {
  const repo = clock();
  repo.push(WEEKDAYS);
  repo.tell({ type: "digest-posted", issue: 3, end: { at: 5 } });
  expect(repo.push(`${WEEKDAYS}\nlabel: other`)).toEqual([]);
  expect(repo.push("digest: { cron: 0 18 * * * }")).toEqual(["tick 2027-03-26T18:00"]);
  expect(repo.timer()).toMatchObject({ timezone: "UTC", issue: 3, last: { at: 5 } });
  const { next } = repo.timer();
  repo.push("");
  expect([repo.tick("2027-03-26T18:00Z", next), repo.timer()]).toEqual([[], undefined]);
});

test("a mistake in the config raises the alarm, and the digest that waited comes when it is fixed", () => {
  const repo = clock();
  expect(repo.push("digest: { cron: 0 8 * * *, timezone: BST }")).toEqual(["alarm"]);
  repo.push(WEEKDAYS);
  repo.push("verfy: x");
  expect(repo.tick("2027-03-29T06:00Z")).toEqual(["tick 2027-03-30T06:00"]);
  expect(repo.push(WEEKDAYS)).toEqual(["alarm", "tick 2027-03-29T06:00"]);
});

test("the timer ends after ten ticks that could not reach the repository, and starts again with its config", () => {
  const repo = clock();
  repo.push(WEEKDAYS);
  for (let count = 0; count < 10; count++)
    repo.tell({ type: "tick-failed", name: DIGEST, due: repo.timer().next, reason: "404" });
  expect(repo.timer().next).toBeUndefined();
  expect(repo.push(WEEKDAYS)).toEqual(["tick 2027-03-29T06:00"]);
});

test.for([
  ["digest: 0 8 * * *", "`cron`"],
  ["digest: true", "`cron`"],
  ["digest: { timezone: UTC }", "`digest.cron`"],
  ["digest: { cron: daily }", "five fields"],
  ["digest: { cron: 0 8 * * *, timzone: UTC }", "Did you mean `timezone`?"],
])("%j is a mistake that names %s", ([text, advice]) => {
  expect(read(text).problems).toEqual([expect.stringContaining(advice)]);
});
