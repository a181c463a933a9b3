const BOT = "coppice[bot]";
const STATUS = "<!-- coppice:status -->";
const STATUS_SECTION = /<!-- coppice:status -->\n([^]*)<!-- coppice:status-end -->/;
const NOTICE = "<!-- coppice:notice ";
const withoutMarker = (body) => body.replace(/^<!--.*?-->\n/, "");

const filterNotices = (comments) =>
  comments.filter(({ user, body }) => user?.login === BOT && body.startsWith(NOTICE));

/** What issues and PRs have in common: people comment, and Coppice answers. */
function createConversation(repo, number, readStatusSection = async () => undefined) {
  const { at, as } = repo;
  const issue = { ...at, issue_number: number };
  repo.numbers.add(number);

  const self = {
    number,
    until: repo.testbed.until,
    comments: () =>
      as().paginate("GET /repos/{owner}/{repo}/issues/{issue_number}/comments", { ...issue, per_page: 100 }),

    /** `reaction()` of the result waits for Coppice's reaction to the comment. */
    async comment(body, { as: who } = {}) {
      const { data } = await as(who).rest.issues.createComment({ ...issue, body });
      const reactions = async () =>
        (await as().rest.reactions.listForIssueComment({ ...at, comment_id: data.id })).data;
      return {
        ...data,
        reactions,
        reaction: () => repo.testbed.until("a reaction", async () => (await reactions())[0]?.content),
      };
    },

    unread: async () => filterNotices(await self.comments()).filter(({ id }) => !repo.read.has(id)),

    /** The next comment of Coppice's, apart from the status, that the test has not read. */
    reply: () => readNextReply(repo, self.unread, `a reply in #${number}`),

    /** Comments, and gives Coppice's reply. */
    async ask(body, options) {
      await self.comment(body, options);
      return self.reply();
    },

    /** From the description of a PR that Coppice opened, and from the status comment anywhere else. */
    async status() {
      const section = await readStatusSection();
      if (section) return section;
      const found = (await self.comments()).find(
        ({ user, body }) => user?.login === BOT && body.startsWith(STATUS),
      );
      return found && withoutMarker(found.body);
    },

    /** Waits until the status holds the text, and gives all of it. */
    shows(text) {
      return repo.testbed.until(
        async () => `${text} in the status of #${number}, which is:\n${await self.status()}`,
        async () => {
          const status = (await self.status()) ?? "";
          return (typeof text === "string" ? status.includes(text) : text.test(status)) && status;
        },
      );
    },

    reaches: (state, thread = "\\d+-[a-z]") => self.shows(new RegExp(`Thread \`${thread}\`: ${state}\\.`)),
  };
  return self;
}

async function readNextReply(repo, unread, what) {
  const { id, body } = await repo.testbed.until(what, async () => (await unread())[0]);
  repo.read.add(id);
  return withoutMarker(body);
}

export function issueHandle(repo, number) {
  const { at, as } = repo;
  const issue = { ...at, issue_number: number };
  const update = (change, who) => as(who).rest.issues.update({ ...issue, ...change });
  const fetchId = async (other) => (await other.get()).id;
  return {
    ...createConversation(repo, number),
    get: async () => (await as().rest.issues.get(issue)).data,
    label: (name = "agent", { as: who } = {}) => as(who).rest.issues.addLabels({ ...issue, labels: [name] }),
    unlabel: (name = "agent") => as().rest.issues.removeLabel({ ...issue, name }),
    edit: ({ as: who, ...change }) => update(change, who),
    close: ({ as: who } = {}) => update({ state: "closed" }, who),
    reopen: ({ as: who } = {}) => update({ state: "open" }, who),
    addSubIssue: async (other) =>
      as().rest.issues.addSubIssue({ ...issue, sub_issue_id: await fetchId(other) }),
    blockBy: async (other) =>
      as().rest.issues.addBlockedByDependency({ ...issue, issue_id: await fetchId(other) }),
    unblockBy: async (other) =>
      as().rest.issues.removeDependencyBlockedBy({ ...issue, issue_id: await fetchId(other) }),
    turn: (letter) => repo.turn(letter ? `${number}-${letter}` : number),

    /** Waits for the PR of one of the issue's threads. */
    async pull(letter = "a") {
      const marker = `<!-- coppice:thread ${number}-${letter} -->`;
      const found = await repo.testbed.until(`the PR of ${number}-${letter}`, async () =>
        (await repo.pulls()).find(({ body }) => body?.includes(marker)),
      );
      return pullHandle(repo, found.number);
    },
  };
}

/** Whether an issue has been deleted, or transferred to another repository. */
async function isGone(repo, issue) {
  try {
    return !(await issue.get()).repository_url.endsWith(`/${repo.name}`);
  } catch (error) {
    if (error.status === 404 || error.status === 410) return true;
    throw error;
  }
}

export function pullHandle(repo, number) {
  const { at, as } = repo;
  const pull = { ...at, pull_number: number };
  const list = (what) =>
    as().paginate(`GET /repos/{owner}/{repo}/pulls/{pull_number}/${what}`, { ...pull, per_page: 100 });
  const conversation = createConversation(
    repo,
    number,
    async () => STATUS_SECTION.exec((await self.get()).body ?? "")?.[1],
  );
  const self = {
    ...conversation,

    /** A PR opens with its status, just before Coppice records it. So this also waits for the issue's status to agree. */
    async reaches(state, thread) {
      const status = await conversation.reaches(state, thread);
      const [heading, issue] = /Thread `(\d+)-[a-z]`: [\w-]+\./.exec(status);
      if (Number(issue) === number) return status;
      const handle = issueHandle(repo, Number(issue));
      await self.until(
        `the status of #${issue} to agree with that of #${number}`,
        async () =>
          (await isGone(repo, handle)) ||
          (await handle.status())?.includes(heading) ||
          !(await self.status()).includes(heading),
      );
      return status;
    },

    get: async () => (await as().rest.pulls.get(pull)).data,
    head: async () => (await self.get()).head.sha,
    branch: async () => (await self.get()).head.ref,
    files: async () => (await list("files")).map(({ filename }) => filename).toSorted(),
    file: async (path) => repo.file(path, await self.head()),
    commits: () => list("commits"),
    merge: (method = "merge") => as().rest.pulls.merge({ ...pull, merge_method: method }),
    close: () => as().rest.pulls.update({ ...pull, state: "closed" }),
    reopen: () => as().rest.pulls.update({ ...pull, state: "open" }),
    /** The maintainer pushes to the PR's branch. */
    push: async (files, options) => repo.push(files, { to: await self.branch(), ...options }),

    /** Waits for `coppice / agent`, or `coppice / together`, on the PR's head, and gives its latest run. */
    check: (name = "agent") =>
      repo.testbed.until(`the check of #${number}`, async () => {
        const { data } = await as().rest.checks.listForRef({
          ...at,
          ref: await self.head(),
          check_name: `coppice / ${name}`,
        });
        return data.check_runs[0];
      }),

    review: async ({ as: who, ...review }) =>
      (await as(who).rest.pulls.createReview({ ...pull, ...review })).data,

    /** Starts a review thread at `{path, line}`, or answers in the one that `replyTo` began. */
    async commentInline(body, { as: who, replyTo, ...where }) {
      const { pulls } = as(who).rest;
      const reply = replyTo
        ? pulls.createReplyForReviewComment({ ...pull, body, comment_id: replyTo.id })
        : pulls.createReviewComment({ ...pull, body, commit_id: await self.head(), ...where });
      return (await reply).data;
    },

    /** Coppice's next unread answer in the review thread that `first` began. */
    replyInline(first) {
      const unread = async () =>
        filterNotices(await list("comments")).filter(
          ({ id, in_reply_to_id: to }) => to === first.id && !repo.read.has(id),
        );
      return readNextReply(repo, unread, "an answer in the review thread");
    },
  };
  return self;
}
