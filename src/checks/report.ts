import { getVerdictKind, NO_EVIDENCE, type Test, type Verdict } from "./verdict.ts";

const toJson = (tests: Test[]) => tests.map(({ name, file }) => ({ name, file }));

/** What `coppice evidence --json` prints, and the Action's output `evidence`. Its keys are a public interface. */
export function buildEvidenceReport(verdict: Verdict) {
  const { evidence = NO_EVIDENCE } = verdict;
  return {
    verdict: getVerdictKind(verdict),
    total: evidence.total,
    proving: toJson(evidence.proving),
    changed: toJson(evidence.changed),
    dropped: toJson(evidence.dropped),
    failing: toJson(evidence.failing),
    alreadyFailing: toJson(evidence.alreadyFailing),
    flaky: toJson(evidence.flaky),
    checksChanged: evidence.checksChanged,
  };
}
