import { readVisibleRepositories, type RequestContext } from "../context.ts";
import { IntakeNotes, PauseNotes } from "../parts/intake.tsx";
import { page } from "../parts/layout.tsx";
import { FirstSteps } from "../setup/first-steps.tsx";
import { IssueSection } from "./issue-list.tsx";
import { type IssueList, type Query, querySchema, readLists } from "./sections.ts";

async function WorkerNotes({ c }: { c: RequestContext }) {
  const workers = await c.env.engine.registry.workers();
  return (
    <>
      {!workers.some(({ harnesses }) => harnesses.length > 0) && (
        <p class="note refused">
          {workers.length === 0 ? "No worker is running" : "No worker has a harness"}, so no agent can start.
          The operator's <code>coppice {workers.length === 0 ? "worker" : "harness list"}</code>{" "}
          {workers.length === 0 ? "starts one." : "shows how to add one."}
        </p>
      )}
      {workers.map(
        ({ name, paused }) =>
          paused && (
            <p class="note refused">
              The worker {name} takes no new work, because {paused}.
            </p>
          ),
      )}
    </>
  );
}

const SearchForm = ({ text }: { text: string }) => (
  <form role="search" action="/" class="search">
    <input
      id="search"
      type="search"
      name="q"
      value={text}
      maxlength={200}
      placeholder="Title, #number, repository…"
      aria-label="Search"
      aria-keyshortcuts="/"
    />
    <button>Search</button>
  </form>
);

/** The night at a glance, and a way down a long page. */
const Totals = ({ lists }: { lists: IssueList[] }) => (
  <nav class="totals" aria-label="Parts of the inbox">
    {lists
      .filter(({ total }) => total > 0)
      .map(({ id, name, total }) => (
        <a id={`to-${id}`} href={`#${id}`}>
          {name} <strong>{total}</strong>
        </a>
      ))}
  </nav>
);

function explainEmpty({ id }: IssueList, { q, section }: Query): string | undefined {
  if (q) return "No thread matches all of those words. The search looks at titles, not at descriptions.";
  if (section) return "There is nothing here.";
  return id === "needs-you" ? "No question, failure or request waits for you." : undefined;
}

export async function inboxPage(c: RequestContext): Promise<Response> {
  const query = querySchema.parse(c.req.query());
  const repositories = await readVisibleRepositories(c);
  const byId = new Map(repositories.map((repository) => [repository.id, repository]));
  const lists = await readLists(c, repositories, query);
  const isOverview = !query.q && !query.section;
  const isNew = isOverview && lists.every(({ total }) => total === 0);

  return page(
    c,
    { title: "Inbox", tab: "Inbox" },
    <>
      <div class="heading">
        <h1>Inbox</h1>
        <SearchForm text={query.q} />
      </div>
      <div id="intake" data-live="">
        <IntakeNotes c={c} repositories={repositories} />
        <PauseNotes c={c} repositories={repositories} />
        <WorkerNotes c={c} />
        {isNew && <FirstSteps c={c} repositories={repositories.filter(({ lost }) => !lost)} />}
        {isOverview && !isNew && <Totals lists={lists} />}
        {!isOverview && <a href="/">← The whole inbox</a>}
      </div>
      {lists.map((list) => (
        <IssueSection
          c={c}
          repositories={byId}
          list={list}
          ifEmpty={isNew ? undefined : explainEmpty(list, query)}
        />
      ))}
    </>,
  );
}
