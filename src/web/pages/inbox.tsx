import { z } from "zod";
import { formatCount } from "../../text/words.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { type Section, SECTION_NAMES, SECTIONS } from "../../threads/views/summaries.ts";
import { readVisibleRepositories, threadPath, type RequestContext } from "../context.ts";
import { type IssueTree, groupIntoTrees, type SectionPage } from "../issue-trees.ts";
import { Ago, Empty } from "../parts/basics.tsx";
import { IntakeNotes, PauseNotes } from "../parts/intake.tsx";
import { page } from "../parts/layout.tsx";
import { ThreadTree } from "../parts/thread-tree.tsx";

const MAX_ISSUES = { overview: 6, page: 50, search: 100 };

const querySchema = z.object({
  q: z.string().trim().max(200).catch(""),
  /** The only section to show. */
  section: z.enum(SECTIONS).optional().catch(undefined),
  page: z.coerce.number().int().min(1).max(10_000).catch(1),
});
type Query = z.output<typeof querySchema>;

async function readSections(c: RequestContext, repositories: KnownRepository[], query: Query) {
  const { dashboard } = c.env.engine;
  const ids = repositories.map(({ id }) => id);
  async function group(pages: SectionPage[], skip = 0) {
    const all = await groupIntoTrees(pages, async (key) =>
      ids.includes(key.repo) ? dashboard.summary(key) : undefined,
    );
    return all.map((one) => ({ ...one, hasMore: skip + one.summaries.length < one.total }));
  }
  async function read(sections: readonly Section[], count: number, skip = 0) {
    const pages = sections.map((section) => dashboard.section(ids, section, { skip, count }));
    return group(await Promise.all(pages), skip);
  }
  if (query.q) {
    const found = await dashboard.search(repositories, query.q, MAX_ISSUES.search);
    return group(
      SECTIONS.flatMap((section) => {
        const summaries = found.filter((issue) => issue.section === section);
        return summaries.length > 0 ? { section, total: summaries.length, summaries } : [];
      }),
    );
  }
  if (query.section) return read([query.section], MAX_ISSUES.page, (query.page - 1) * MAX_ISSUES.page);
  const first = await read(SECTIONS, MAX_ISSUES.overview);
  // The children of one thread must not crowd out all other work.
  const isCrowded = first.some(({ hasMore, trees }) => hasMore && trees.length < MAX_ISSUES.overview);
  return (isCrowded ? await read(SECTIONS, MAX_ISSUES.page) : first).map((one) => ({
    ...one,
    trees: one.trees.slice(0, MAX_ISSUES.overview),
    hasMore: one.hasMore || one.trees.length > MAX_ISSUES.overview,
  }));
}

function Issue({ tree, ...rest }: { tree: IssueTree; names: Map<number, string>; website: string }) {
  const { repo, number, title, at, threads } = tree.issue;
  const name = rest.names.get(repo);
  const repoUrl = `${rest.website}/${name}`;
  const delegated = (thread: string) =>
    tree.children
      .filter(({ parentThread }) => parentThread === thread)
      .map((child) => <Issue tree={child} {...rest} />);
  const main =
    threads.find(({ state }) => state === "needs-you" || state === "failed") ??
    threads.find(({ state }) => state !== "settled") ??
    threads.at(-1);
  return (
    <li class="issue">
      <div class="heading">
        <h3>
          <a href={threadPath(repo, main?.id ?? "")}>{title}</a>
        </h3>
        <span class="quiet">
          <a href={`${repoUrl}/issues/${number}`}>
            {name}#{number}
          </a>{" "}
          · <Ago time={at} />
        </span>
      </div>
      <ThreadTree repo={repo} repoUrl={repoUrl} threads={threads} delegated={delegated} />
    </li>
  );
}

async function FirstSteps({ c, repositories }: { c: RequestContext; repositories: KnownRepository[] }) {
  const { github, website } = c.env;
  const app = await github.app().catch(() => undefined);
  return (
    <div class="card">
      <h2>No agent has worked yet</h2>
      {repositories.length === 0 ? (
        <p>
          {app ? <a href={`${app.page}/installations/new`}>Install the App</a> : "Install the App"} on a
          repository. It shows here a moment later.
        </p>
      ) : (
        <>
          <p>
            Put the label <code>agent</code> on an issue in one of these:
          </p>
          <ul>
            {repositories.slice(0, 20).map(({ name }) => (
              <li>
                <a href={`${website}/${name}/issues`}>{name}</a>
              </li>
            ))}
          </ul>
        </>
      )}
    </div>
  );
}

export async function inboxPage(c: RequestContext): Promise<Response> {
  const { website, engine } = c.env;
  const query = querySchema.parse(c.req.query());
  const [repositories, workers] = await Promise.all([readVisibleRepositories(c), engine.registry.workers()]);
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  const sections = await readSections(c, repositories, query);
  const count = sections.reduce((sum, { total }) => sum + total, 0);
  const isOverview = !query.q && !query.section;

  return page(
    c,
    { title: "Inbox", tab: "Inbox" },
    <>
      <div class="heading">
        <h1>Inbox</h1>
        <form role="search" action="/" class="search">
          <input
            id="search"
            type="search"
            name="q"
            value={query.q}
            maxlength={200}
            placeholder="Title, number, harness…"
            aria-label="Search"
            aria-keyshortcuts="/"
          />
          <button>Search</button>
        </form>
      </div>
      <div id="intake" data-live={query.q ? undefined : ""}>
        <IntakeNotes c={c} repositories={repositories} />
        <PauseNotes c={c} repositories={repositories} />
      </div>
      <div id="sections" data-live={query.q ? undefined : ""}>
        {!workers.some(({ harnesses }) => harnesses.length > 0) && (
          <p class="note refused">
            {workers.length === 0 ? "No worker is running" : "No worker has a harness"}, so no agent can
            start. The operator's <code>coppice {workers.length === 0 ? "worker" : "harness list"}</code>{" "}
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
        {count === 0 && isOverview && (
          <FirstSteps c={c} repositories={repositories.filter(({ lost }) => !lost)} />
        )}
        {count === 0 && query.q && <Empty>No thread matches all of those words.</Empty>}
        {count === MAX_ISSUES.search && query.q && (
          <p class="quiet">These are the first {count}. More words narrow it down.</p>
        )}
        {(count > 0 || query.section) &&
          sections.map(({ section, total, trees, moved, hasMore }) => (
            <section aria-labelledby={section} class={total === 0 ? "section unused" : "section"}>
              <h2 id={section}>
                {SECTION_NAMES[section]} <span class="count">{total}</span>
              </h2>
              {trees.length > 0 && (
                <ul class="card list">
                  {trees.map((tree) => (
                    <Issue tree={tree} names={names} website={website} />
                  ))}
                </ul>
              )}
              {moved > 0 && (
                <p class="quiet">{formatCount(moved, "stands", "stand")} above, with related work.</p>
              )}
              {hasMore && (
                <p class="more">
                  <a href={`/?section=${section}${query.section ? `&page=${query.page + 1}` : ""}`}>
                    {query.section ? "Older" : "More"}
                  </a>
                </p>
              )}
            </section>
          ))}
      </div>
    </>,
  );
}
