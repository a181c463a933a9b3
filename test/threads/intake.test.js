import { expect, test } from "vitest";
import { requireIntake } from "../../src/server/intake.ts";
import { findDeliveryFault, getFailureCause, judgeIntake } from "../../src/threads/model/intake.ts";
import { listAlarms } from "../../src/web/intake-wording.ts";

test.for([
  [200, "OK", undefined],
  [400, "Invalid HTTP Response: 400", "secret"],
  [301, "Invalid HTTP Response: 301", "path"],
  [0, "failed to connect to host", "unreachable"],
  [502, "failed to connect to host", "unreachable"],
  [0, "timed out", "timeout"],
  [502, "tls: failed to verify certificate", "tls"],
  [500, "Invalid HTTP Response: 500", "other"],
])("the answer %s “%s” has the cause %s", ([status_code, status, cause]) => {
  expect(getFailureCause({ status_code, status })).toBe(cause);
});

const attempt = (guid, status_code, at = 9000) => ({
  guid,
  status_code,
  status: "",
  delivered_at: new Date(at).toISOString(),
});

test.for([
  ["one stray failure", [attempt("a", 502)], 1, undefined],
  ["one webhook that failed twice", [attempt("a", 502), attempt("a", 502)], 0, undefined],
  ["failures while the server was down", [attempt("a", 0, 4000), attempt("b", 0, 3000)], 0, undefined],
  [
    "failures before an arrival, by a clock that is ahead",
    [attempt("arrived", 200), attempt("a", 0), attempt("b", 0)],
    0,
    undefined,
  ],
  ["failures of two kinds", [attempt("a", 404), attempt("b", 0)], 2, { cause: "path", count: 2 }],
  [
    "acknowledgements with no arrival",
    [attempt("a", 200), attempt("b", 200)],
    0,
    { cause: "dropped", count: 2 },
  ],
  ["events with no attempt", [], 2, { cause: "unsent", count: 2 }],
])("the fault of %s", ([, attempts, missed, fault]) => {
  expect(findDeliveryFault(attempts, { since: 5000, guids: ["arrived"], missed })).toEqual(fault);
});

test("until a webhook has arrived, one that is lost is a fault", () => {
  const lost = [{ guid: "lost", delivered_at: new Date(6000).toISOString(), status: "", status_code: 404 }];
  const judge = (guids) => findDeliveryFault(lost, { since: 5000, guids, missed: 0 });
  expect([judge([]), judge(["arrived"])]).toEqual([{ cause: "path", count: 1 }, undefined]);
});

const NOW = 3600_000;
function alarms({ settings, ...facts }) {
  const all = {
    settings: { startedAt: 0, webhooks: true, relay: false, ...settings },
    listedAt: NOW,
    cursors: [],
    known: 1,
  };
  return listAlarms(judgeIntake({ ...all, now: NOW, ...facts })).map((alarm) =>
    Object.values(alarm).join(" "),
  );
}

test("a missing webhook is a fault only with no polling, and a relay is blamed for its own answers", () => {
  const fault = { cause: "off", count: 0 };
  expect(alarms({ fault })).toEqual([expect.stringMatching(/switched off.*github\.poll/)]);
  expect(alarms({ fault, settings: { poll: 20_000 } })).toEqual([]);
  expect(alarms({ fault: { cause: "path", count: 2 }, settings: { relay: true } })).toEqual([
    expect.stringContaining("The last 2 did not get through to the relay."),
  ]);
  expect(alarms({ fault: { cause: "dropped", count: 2 }, settings: { relay: true } })).toEqual([
    expect.stringMatching(/went to the relay, which acknowledged them.*connected to the relay/),
  ]);
});

test("polls stall for a repository that waits too long, unless it or the server is new, or there are many", () => {
  const settings = { poll: 20_000 };
  const cursors = [{ first: 1, reached: NOW - 180_000 }, { first: 1, reached: NOW - 30_000 }, { first: NOW }];
  expect(alarms({ settings, cursors })).toEqual([expect.stringContaining("stalled for 1 repository,")]);
  expect(alarms({ settings: { ...settings, startedAt: NOW - 1000 }, cursors })).toEqual([]);
  expect(alarms({ settings, cursors, known: 1000 })).toEqual([]);
  expect(alarms({ settings, listedAt: NOW - 180_000 })).toEqual([
    expect.stringContaining("finds no new repository"),
  ]);
});

test("a server does not poll a real GitHub so often that it would be blocked", () => {
  const start = (apiUrl, poll) => () => requireIntake({ apiUrl }, { github: { poll } });
  expect(start("https://api.github.com", 1000)).toThrow(/`github\.poll`.*5s or more/);
  expect(start("https://api.github.com", 5000)).not.toThrow();
  expect(start("http://127.0.0.1:4000", 300)).not.toThrow();
});
