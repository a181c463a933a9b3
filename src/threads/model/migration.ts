/** For each path to objects in a document, their fields' old names and new paths. `*` is every item of a list. */
export type FieldMoves = [objects: string, fields: Record<string, string>][];

const MESSAGES = ["queue.*", "unfinished", "questions.queue.*", "runs.*.message", "runs.*.steering.*"];

/** From format 1 to format 2. The rows apply in order. */
export const ISSUE_MOVES: FieldMoves = [
  [
    "",
    {
      seen: "observed",
      standing: "batchStatus",
      doubtedAt: "rerunRequestedAt",
      haltedAt: "stopRequestedAt",
      said: "postedTopics",
      batched: "addedToBatch",
    },
  ],
  [
    "threads.*",
    {
      parent: "stack.parent",
      retarget: "stack.needsRetarget",
      mergedFor: "stack.lastMergeCause",
      restacked: "stack.cleanMerges",
      merging: "merges.unresolved",
      choices: "merges.choices",
      blocked: "waits.blocked",
      awaits: "waits.results",
      cleared: "waits.ignoresBlockers",
      placed: "waits.ignoresPullLimit",
      insists: "waits.ignoresUsageLimit",
      token: "worktree.token",
      unsaved: "worktree.unsaved",
      questions: "questions.queue",
      questionsUsage: "questions.usage",
      approval: "permissions.request",
      trustedBy: "permissions.allAllowedBy",
      verdict: "checks.verdict",
      rulesAt: "checks.settingsCommit",
      detected: "checks.detected",
      heldBack: "checks.pushRefusal",
      delivery: "publishing.pending",
      answerDue: "publishing.runToAnswer",
      diff: "publishing.diff",
      standing: "batchStatus",
      part: "planTask",
      movedFrom: "fallbackFrom",
      renamed: "namedByAgent",
      replaced: "replacedPull",
      shared: "hasPersonsWork",
    },
  ],
  ["threads.*.publishing.pending", { round: "id" }],
  ["threads.*.planTask", { freed: "startsEarly", holds: "builtOn" }],
  ["batchStatus", { gist: "fingerprint" }],
  ["threads.*.batchStatus", { gist: "fingerprint" }],
  ["threads.*.pull", { drafted: "isDraftByCoppice" }],
  ["threads.*.delegation", { asks: "asksPermission" }],
  ["threads.*.hold", { cutOff: "accessLost" }],
  ["threads.*.checks.verdict", { strays: "outOfScope" }],
  ...MESSAGES.map((path): FieldMoves[number] => [
    `threads.*.${path}`,
    { place: "replyTo", evidence: "supportingText", news: "updates", needs: "neededWork" },
  ]),
];

export const REPOSITORY_MOVES: FieldMoves = [["", { doomed: "branchesToDelete", timetable: "scheduling" }]];

export const EFFECT_MOVES: FieldMoves = [
  ["", { place: "replyTo" }],
  ["asked", { place: "replyTo" }],
];

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

function objectsAt(value: unknown, [key, ...rest]: string[]): Record<string, unknown>[] {
  if (!isObject(value)) return [];
  if (!key) return [value];
  return (key === "*" ? Object.values(value) : [value[key]]).flatMap((inner) => objectsAt(inner, rest));
}

/** Changes `document` in place. A group is created even if none of its fields is set. */
export function moveFields(document: unknown, moves: FieldMoves): void {
  for (const [path, fields] of moves) {
    for (const object of objectsAt(document, path.split("."))) {
      for (const [from, to] of Object.entries(fields)) {
        const value = object[from];
        delete object[from];
        const [name = to, inner] = to.split(".");
        const group = object[name];
        object[name] = inner ? { ...(isObject(group) && group), [inner]: value } : (value ?? group);
      }
    }
  }
}
