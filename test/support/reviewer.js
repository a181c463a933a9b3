// What a reviewer and a repository's CI do, and what they expect of Coppice's replies.
import { expect } from "vitest";
import { callTool } from "./agent-tools.js";

/** The command gets the "confused" reaction, and one line that says why not and what to do instead. */
export async function expectRefusal(where, text, ...parts) {
  const comment = await where.comment(text);
  const reply = await where.reply();
  for (const part of parts) expect(reply, `For ${text}`).toContain(part);
  expect(reply, `For ${text}`).not.toContain("\n");
  expect(await comment.reaction(), `For ${text}`).toBe("confused");
}

/** Comments a command, and waits for the reaction that says it was accepted. */
export async function giveCommand(where, text) {
  expect(await (await where.comment(text)).reaction(), `For ${text}`).toBe("eyes");
}

/** Waits until Coppice is idle, and checks the thread's state. That shows that no run was queued or started. */
export async function expectIdleInState(repo, where, state = "in-review") {
  await repo.testbed.idle();
  expect(await where.status()).toContain(`: ${state}.**`);
  expect(await where.unread()).toEqual([]);
}

/** Has the agent run a command and end its turn, then waits until the PR's head has moved and Coppice is idle. */
export async function finishAndPush(repo, pull, turn, shell) {
  const before = await pull.head();
  await turn.does(shell);
  await pull.until("a new head", async () => (await pull.head()) !== before);
  await repo.testbed.idle();
  return pull.head();
}

export const fetchShas = async (pull) => (await pull.commits()).map(({ sha }) => sha);

/** Starts a job of GitHub Actions on a commit, and gives the function that ends it. */
export async function startJob(repo, commit, name) {
  const { checks } = repo.as("actions").rest;
  const { data } = await checks.create({ ...repo.at, name, head_sha: commit, status: "in_progress" });
  return async (conclusion, log = `The log of ${name}`) => {
    repo.testbed.github.setJobLog(data.id, log);
    await checks.update({ ...repo.at, check_run_id: data.id, conclusion });
  };
}

export async function runJob(repo, commit, name, conclusion, log) {
  const end = await startJob(repo, commit, name);
  await end(conclusion, log);
}

/** The file of a workflow whose jobs have no steps. `github.listRuns` gives the means to end its runs. */
export const workflow = (name, on, jobs) => ({
  [`.github/workflows/${name}.yml`]: JSON.stringify({
    name,
    on,
    jobs: Object.fromEntries(jobs.map((job) => [job, {}])),
  }),
});

/** Starts the workflows of a PR again, on the same head. */
export async function reopen(repo, { number }) {
  for (const state of ["closed", "open"])
    await repo.as().rest.pulls.update({ ...repo.at, pull_number: number, state });
}

/** Resolves the review thread that an inline comment began. */
export async function resolveThread(repo, pull, comment) {
  const { repository } = await repo.as().graphql(
    `
      query ($owner: String!, $repo: String!, $number: Int!) {
        repository(owner: $owner, name: $repo) {
          pullRequest(number: $number) {
            reviewThreads(first: 100) { nodes { id comments(first: 1) { nodes { body } } } }
          }
        }
      }
    `,
    { ...repo.at, number: pull.number },
  );
  const threads = repository.pullRequest.reviewThreads.nodes;
  const { id } = threads.find(({ comments }) => comments.nodes[0].body === comment.body);
  const mutation = "mutation ($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { id } } }";
  await repo.as().graphql(mutation, { id });
}

/** Reads the transcript that a hand-off points to, as the agent. */
export const readTranscript = (turn) =>
  turn.sh(`cat ${/full transcript is in (\S+)\./.exec(turn.prompt)[1]}`);

/** The agent answers the inline comment that its prompt shows with these words. */
export function answerComment(turn, words, answer, { changed = true } = {}) {
  const before = turn.prompt.slice(0, turn.prompt.lastIndexOf(words));
  const [, id] = [...before.matchAll(/\(comment id (\d+)\)/g)].at(-1);
  return callTool(turn, "answer_comment", { id, answer, changed });
}

/** Waits for Coppice's next unread review of answers. Gives its text, and each reply by the text of the comment that began its thread. */
export async function readAnswers(repo, pull) {
  const list = (what) =>
    repo.as().paginate(`GET /repos/{owner}/{repo}/pulls/{pull_number}/${what}`, {
      ...repo.at,
      pull_number: pull.number,
      per_page: 100,
    });
  const withoutMarker = ({ body }) => body.replace(/^<!--.*?-->\n/, "");
  const review = await pull.until("a review with answers", async () =>
    (await list("reviews")).find(
      ({ id, body }) => body.startsWith("<!-- coppice:notice ") && !repo.read.has(id),
    ),
  );
  repo.read.add(review.id);
  const comments = await list("comments");
  const replies = comments
    .filter((one) => one.pull_request_review_id === review.id)
    .map((reply) => [comments.find(({ id }) => id === reply.in_reply_to_id).body, withoutMarker(reply)]);
  expect(new Map(replies).size, "threads with a reply").toBe(replies.length);
  return { summary: withoutMarker(review), replies: Object.fromEntries(replies) };
}
