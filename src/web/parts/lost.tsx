import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { explainLoss } from "../../threads/issue/access.ts";

/** Goes above whatever a page shows of a repository. It is empty unless the App has lost that repository. */
export function LostNote({ repository: { name, lost } }: { repository: KnownRepository }) {
  if (!lost) return null;
  return (
    <p class="note refused">
      <strong>Coppice cannot work in {name}.</strong> {explainLoss(lost)} This shows what it last knew.
    </p>
  );
}
