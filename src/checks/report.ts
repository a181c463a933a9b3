import type { CombinedChecks } from "./combined.ts";
import { listDifferences } from "./left-to-ci.ts";
import { getVerdictKind, NO_EVIDENCE, type Test, type Verdict, withoutRepeats } from "./verdict.ts";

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

/** The tests that held no one back in a search, as a verdict with no steps, of which `describeEvidence` names only those. */
export function toSeenVerdict({ seen, settings }: CombinedChecks, verify: string[], base: string): Verdict {
  // The search itself reports a command that is flaky as a whole.
  const flaky = withoutRepeats(seen.flaky.filter(({ name, file }) => file || !verify.includes(name)));
  const evidence = { ...NO_EVIDENCE, flaky, alreadyFailing: seen.failing ?? [] };
  return { commit: base, base, tree: "", steps: [], evidence, ...listDifferences(settings) };
}
