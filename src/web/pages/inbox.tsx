import { z } from "zod";
import { formatCount } from "../../text/words.ts";
import type { KnownRepository } from "../../engine/records/directory.ts";
import { SECTION_NAMES, SECTIONS } from "../../threads/views/summaries.ts";
import { readVisibleRepositories, threadPath, type RequestContext } from "../context.ts";
import { type IssueTree, groupIntoTrees, type SectionPage } from "../issue-trees.ts";
import { Ago, Empty } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { ThreadTree } from "../parts/thread-tree.tsx";

const LIMITS = { atFirst: 6, ofOneShelf: 50, found: 100 };

const querySchema = z.object({
  q: z.string().trim().max(200).catch(""),
  shelf: z.enum(SECTIONS).optional().catch(undefined),
  page: z.coerce.number().int().min(1).max(10_000).catch(1),
});

/** `hasMore` when the shelf holds more than is given. */
async function readSections(
  c: RequestContext,
  repositories: KnownRepository[],
  query: z.output<typeof querySchema>,
) {
  const { dashboard: board } = c.var.backing.engine;
  const ids = repositories.map(({ id }) => id);
  const grouped = async (shelves: SectionPage[], skipped = 0) => {
    const all = await groupIntoTrees(shelves, async (key) =>
      ids.includes(key.repo) ? board.summary(key) : undefined,
    );
    return all.map((one) => ({ ...one, hasMore: skipped + one.cards.length < one.total }));
  };
  if (query.q) {
    const found = await board.search(repositories, query.q, LIMITS.found);
    return grouped(
      SECTIONS.flatMap((shelf) => {
        const cards = found.filter((card) => card.shelf === shelf);
        return cards.length > 0 ? { shelf, total: cards.length, cards } : [];
      }),
    );
  }
  if (query.shelf) {
    const skip = (query.page - 1) * LIMITS.ofOneShelf;
    return grouped([await board.section(ids, query.shelf, { skip, count: LIMITS.ofOneShelf })], skip);
  }
  const tops = async (count: number) =>
    grouped(await Promise.all(SECTIONS.map((shelf) => board.section(ids, shelf, { count }))));
  const first = await tops(LIMITS.atFirst);
  // The children of one thread must not crowd out all other work.
  const isCrowded = first.some(({ hasMore, families }) => hasMore && families.length < LIMITS.atFirst);
  return (isCrowded ? await tops(LIMITS.ofOneShelf) : first).map((one) => ({
    ...one,
    families: one.families.slice(0, LIMITS.atFirst),
    hasMore: one.hasMore || one.families.length > LIMITS.atFirst,
  }));
}

function Issue({ family, ...all }: { family: IssueTree; names: Map<number, string>; website: string }) {
  const { names, website } = all;
  const { repo, number, title, at, threads } = family.card;
  const name = names.get(repo);
  const delegated = (thread: string) =>
    family.children.filter(({ under }) => under === thread).map((child) => <Issue family={child} {...all} />);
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
          <a href={`${website}/${name}/issues/${number}`}>
            {name}#{number}
          </a>{" "}
          · <Ago time={at} />
        </span>
      </div>
      <ThreadTree repo={repo} home={`${website}/${name}`} lines={threads} delegated={delegated} />
    </li>
  );
}

async function FirstSteps({ c, repositories }: { c: RequestContext; repositories: KnownRepository[] }) {
  const { github, website } = c.var.backing;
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
  const { website, engine } = c.var.backing;
  const query = querySchema.parse(c.req.query());
  const [repositories, workers] = await Promise.all([readVisibleRepositories(c), engine.registry.workers()]);
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  const shelves = await readSections(c, repositories, query);
  const count = shelves.reduce((sum, { total }) => sum + total, 0);
  const isWhole = !query.q && !query.shelf;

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
      <div id="shelves" data-live={query.q ? undefined : ""}>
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
        {count === 0 && isWhole && (
          <FirstSteps c={c} repositories={repositories.filter(({ lost }) => !lost)} />
        )}
        {count === 0 && query.q && <Empty>No thread matches all of those words.</Empty>}
        {count === LIMITS.found && query.q && (
          <p class="quiet">These are the first {count}. More words narrow it down.</p>
        )}
        {(count > 0 || query.shelf) &&
          shelves.map(({ shelf, total, families, moved, hasMore }) => (
            <section aria-labelledby={shelf} class={total === 0 ? "shelf bare" : "shelf"}>
              <h2 id={shelf}>
                {SECTION_NAMES[shelf]} <span class="count">{total}</span>
              </h2>
              {families.length > 0 && (
                <ul class="card list">
                  {families.map((family) => (
                    <Issue family={family} names={names} website={website} />
                  ))}
                </ul>
              )}
              {moved > 0 && (
                <p class="quiet">{formatCount(moved, "stands", "stand")} above, with related work.</p>
              )}
              {hasMore && (
                <p class="more">
                  <a href={`/?shelf=${shelf}${query.shelf ? `&page=${query.page + 1}` : ""}`}>
                    {query.shelf ? "Older" : "More"}
                  </a>
                </p>
              )}
            </section>
          ))}
      </div>
    </>,
  );
}
