import { formatTest } from "../../checks/verdict.ts";
import { formatCount } from "../../text/words.ts";
import { isStillFlaky } from "../../threads/repository/known-tests.ts";
import type { BatchesView, SearchSummary } from "../../threads/views/batches/contract.ts";
import { Ago, Table } from "../parts/basics.tsx";
import { searchPath } from "./base.tsx";

export const describeResult = ({ passed, total }: SearchSummary) => `${passed} of ${total} passed`;

/** Plain and in the past tense, since none of them says how things are now. */
export function EarlierSearches({ repo, searches }: { repo: number; searches: SearchSummary[] }) {
  return (
    <div class="history">
      <Table name="Earlier searches" minor={[4]} head={["When", "Base", "Result then", "Runs"]}>
        {searches.map((search) => (
          <tr id={`search-${repo}-${search.id}`}>
            <th scope="row">
              <a href={searchPath(repo, search.id)}>
                <Ago time={search.at} />
              </a>
            </th>
            <td class="wraps">{search.base}</td>
            <td>{describeResult(search)}</td>
            <td>{search.runs}</td>
          </tr>
        ))}
      </Table>
    </div>
  );
}

interface FlakyProps {
  repo: number;
  flaky: BatchesView["flaky"];
  /** With more than this, it links to the repository's page. */
  max: number;
}

export function FlakyTests({ repo, flaky, max }: FlakyProps) {
  const tests = flaky.filter((test) => isStillFlaky(test, Date.now()));
  if (tests.length === 0) return null;
  return (
    <section id={`flaky-${repo}`} class="card flaky" aria-label="Flaky tests">
      <h3>
        Flaky tests <span class="count">{tests.length}</span>
      </h3>
      <p class="quiet">Each has both passed and failed on the same code in the last 30 days.</p>
      <ul>
        {tests.slice(0, max).map((test) => (
          <li>
            <code>{formatTest(test)}</code>
            <small>
              <Ago time={test.at} />
            </small>
          </li>
        ))}
      </ul>
      {tests.length > max && (
        <a href={`/batches/${repo}#flaky-${repo}`}>{formatCount(tests.length - max, "more test")}</a>
      )}
    </section>
  );
}
