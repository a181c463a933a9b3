import { z } from "zod";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { formatCount } from "../../text/words.ts";
import type { BatchesView } from "../../threads/views/batches/contract.ts";
import { readVisibleRepositories, type RequestContext, requireRepository } from "../context.ts";
import { Empty } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { LostNote } from "../parts/lost.tsx";
import { Base, type Window } from "./base.tsx";
import { EarlierSearches, FlakyTests } from "./history.tsx";
import { readBatches } from "./read.ts";

const REPOSITORIES_PER_PAGE = 20;
/** How much of one repository the overview shows. Its own page has the rest. */
const IN_OVERVIEW = { bases: 10, rows: 50, flaky: 5 };
const ROWS_PER_PAGE = 500;

const readPageNumber = (c: RequestContext) =>
  z.coerce.number().int().min(1).max(1000).catch(1).parse(c.req.query("page"));

interface BasesProps {
  c: RequestContext;
  repository: KnownRepository;
  view: BatchesView;
  window: Window;
  max: number;
}

async function Bases({ c, repository, view: { bases, searches }, window, max }: BasesProps) {
  if (bases.length === 0) return <Empty>No pull request is open.</Empty>;
  const hasWorker = !bases.some(({ queue }) => queue) || (await c.env.engine.registry.workers()).length > 0;
  return (
    <>
      {bases.slice(0, max).map((view) => {
        const search = searches.find(({ base, isCurrent }) => isCurrent && base === view.base);
        return <Base {...{ c, repository, view, window, search, hasWorker }} />;
      })}
      {bases.length > max && <a href={window.next}>{formatCount(bases.length - max, "more base")}</a>}
    </>
  );
}

async function Overview({ c, repository }: { c: RequestContext; repository: KnownRepository }) {
  const { id, name, lost } = repository;
  const view = await readBatches(c.env.engine, id);
  const window = { skip: 0, count: IN_OVERVIEW.rows, next: `/batches/${id}` };
  const earlier = view.searches.filter(({ isCurrent }) => !isCurrent).length;
  return (
    <section id={`batches-${id}`} class="repository-batches" aria-label={name}>
      <div class="heading">
        <h2>
          <a href={window.next}>{name}</a>
        </h2>
        {earlier > 0 && (
          <a class="quiet" href={`${window.next}#history`}>
            {formatCount(earlier, "earlier search", "earlier searches")}
          </a>
        )}
      </div>
      <LostNote repository={repository} />
      {!lost && <Bases {...{ c, repository, view, window }} max={IN_OVERVIEW.bases} />}
      <FlakyTests repo={id} flaky={view.flaky} max={IN_OVERVIEW.flaky} />
    </section>
  );
}

export async function batchesPage(c: RequestContext): Promise<Response> {
  const active = await c.env.engine.batchInputs.selectActive(await readVisibleRepositories(c));
  const number = readPageNumber(c);
  const end = number * REPOSITORIES_PER_PAGE;
  return page(
    c,
    { title: "Batches", tab: "Batches" },
    <>
      <h1>Batches</h1>
      <p class="quiet">
        The open pull requests for one branch are tested together, as if they were merged. Land all merges
        those that are ready.
      </p>
      <div id="batches" data-live="">
        {active.length === 0 && (
          <Empty>
            Coppice has seen no open pull request. It looks after each push, and when one is opened.
          </Empty>
        )}
        {active.slice(end - REPOSITORIES_PER_PAGE, end).map((repository) => (
          <Overview c={c} repository={repository} />
        ))}
        <nav class="line" aria-label="Pages">
          {number > 1 && <a href={`/batches?page=${number - 1}`}>Previous repositories</a>}
          {active.length > end && <a href={`/batches?page=${number + 1}`}>More repositories</a>}
        </nav>
      </div>
    </>,
  );
}

export async function repositoryBatchesPage(c: RequestContext): Promise<Response> {
  const repository = await requireRepository(c);
  const { id, name, lost } = repository;
  const view = await readBatches(c.env.engine, id);
  const number = readPageNumber(c);
  const toPage = (other: number) => `/batches/${id}?page=${other}`;
  const window = { skip: (number - 1) * ROWS_PER_PAGE, count: ROWS_PER_PAGE, next: toPage(number + 1) };
  const earlier = view.searches.filter(({ isCurrent }) => lost ?? !isCurrent);
  return page(
    c,
    { title: `Batches of ${name}`, tab: "Batches" },
    <>
      <h1>Batches of {name}</h1>
      <div id="batches" class="of-repository" data-live="">
        {number > 1 && (
          <p>
            <a href={toPage(number - 1)}>Previous pull requests</a>
          </p>
        )}
        {!lost && <Bases {...{ c, repository, view, window }} max={Infinity} />}
        <FlakyTests repo={id} flaky={view.flaky} max={Infinity} />
        {earlier.length > 0 && (
          <section id="history">
            <h2>Earlier searches</h2>
            <p class="quiet">Each was a test of the pull requests that were open then.</p>
            <EarlierSearches repo={id} searches={earlier} />
          </section>
        )}
      </div>
    </>,
  );
}
