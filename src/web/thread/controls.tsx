import { getButton, getButtonNames } from "../../commands/shared/buttons.ts";
import { listQueued } from "../../commands/shared/queue-buttons.ts";
import type { Message } from "../../threads/model/documents.ts";
import { getSender } from "../../threads/model/senders.ts";
import { activeRun, isSettled, lastFinishedRun } from "../../threads/model/state.ts";
import { summarizeThreadEvidence } from "../../threads/views/evidence.ts";
import { getShown } from "../../threads/views/shown.ts";
import { summarizeState } from "../../threads/wording/status.ts";
import { fingerprint } from "../fingerprint.ts";
import { Table } from "../parts/basics.tsx";
import { Form, TextBox } from "../parts/form.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { CommandButton } from "../parts/thread-buttons.tsx";
import type { ThreadView } from "./view.tsx";

/** Explains the thread's state, with all that a person must read before they answer. */
function ThreadStatus({ issue, thread }: ThreadView) {
  const { hold, proposal } = thread;
  const { request } = thread.permissions;
  const question = thread.waits.blocked?.on === "answer" ? lastFinishedRun(thread)?.question : undefined;
  const reason = hold && "reason" in hold ? hold.reason : summarizeState(issue, thread);
  return (
    <>
      <Markdown text={question && !hold ? "The agent asks:" : reason} />
      {question && <blockquote class="text">{question}</blockquote>}
      {request && !request.answer && <pre tabindex={0}>{request.detail}</pre>}
      {proposal && !isSettled(thread) && (
        <Table name="The plan" head={["Task", "Goal", "Owns", "After", "Agent"]}>
          {proposal.tasks.map((task) => (
            <tr>
              <th scope="row">{task.id}</th>
              <td class="text">{task.done ? `${task.do}\n\nDone when: ${task.done}` : task.do}</td>
              <td>{task.owns.join(", ")}</td>
              <td>{task.after.join(", ")}</td>
              <td>{[task.harness, task.role].filter(Boolean).join(" as ")}</td>
            </tr>
          ))}
        </Table>
      )}
      {proposal?.shared.length ? <p>Any task may change {proposal.shared.join(", ")}.</p> : undefined}
    </>
  );
}

/** What the thread waits for a person to decide. These stand right below its status. */
const DECISIONS = ["allow", "deny", "plan", "accept", "land", "pick"];
/** The first of these that applies stands out. Whether to accept or land is not for Coppice to suggest here. */
const PRIMARY = ["allow", "plan", "budget", "agent"];

const BOXES = {
  answer: { label: "Your answer", placeholder: "Your answer to the question" },
  budget: { label: "Message", placeholder: "A new budget, such as $40 or +$10, or a message for the agent" },
  message: { label: "Message", placeholder: "A message for the agent" },
};

/** `typed` is text that the last press has not used. It is shown even if no button takes text any more. */
export function Controls({ view, typed }: { view: ThreadView; typed?: string }) {
  const { c, issue, thread, path } = view;
  const action = `${path}/commands`;
  const shown = getShown(thread);
  const names = getButtonNames(issue, thread).filter((name) => !view.repository.lost || name === "settle");
  const primary = PRIMARY.find((name) => names.includes(name));
  const isGreen = summarizeThreadEvidence(thread)?.verdict.tone === "good";
  const decisions = DECISIONS.filter((name) => names.includes(name) && (name !== "land" || isGreen));
  const others = names.filter((name) => !decisions.includes(name));
  const withText = others.filter((name) => getButton(name, shown)?.takesText);
  const withoutText = others.filter((name) => !withText.includes(name));
  const box = shown.question ? BOXES.answer : primary === "budget" ? BOXES.budget : BOXES.message;
  const row = (id: string, some: string[]) => (
    <div id={id} class="buttons">
      {some.map((name) => (
        <CommandButton form="commands" action={action} name={name} shown={shown} primary={primary} />
      ))}
    </div>
  );
  return (
    <div id="controls" data-live="">
      <Form c={c} id="commands" class="card controls" action={action} label={`Commands for ${thread.id}`}>
        <div id="status">
          <ThreadStatus {...view} />
        </div>
        {row("decisions", decisions)}
        {(withText.length > 0 || typed) && <TextBox c={c} form="commands" {...box} />}
        <div class="button-rows">
          {row("text-buttons", withText)}
          {row("other-buttons", withoutText)}
        </div>
      </Form>
    </div>
  );
}

/** What a message is for. Some have no text of their own, since Coppice words them when they start. */
const PURPOSES: Record<Message["origin"], string> = {
  task: "The task",
  "follow-up": "Follow-up",
  retry: "Retry",
  fork: "Start of the fork",
  review: "Review comments",
  fix: "Fix of what fails",
  findings: "Findings of a fork",
  merge: "Merge",
  ownership: "Undoing changes outside the task's paths",
  results: "Results of other threads",
  weakened: "Restoring weakened checks",
};

function QueuedMessage({ message, first, view }: { message: Message; first: boolean; view: ThreadView }) {
  const { c, thread, path } = view;
  const { origin, text } = message;
  const form = `queued-${message.id}`;
  const button = (act: string, label: string, takesText = true) => (
    <button id={`${form}-${act}`} name="act" value={act} data-takes-text={takesText ? "" : undefined}>
      {label}
    </button>
  );
  return (
    <li id={`${form}-row`}>
      <Form
        c={c}
        id={form}
        action={`${path}/queue`}
        label={`Message: ${text.slice(0, 40) || PURPOSES[origin]}`}
      >
        <input type="hidden" name="message" value={message.id} />
        <input type="hidden" name="was" value={fingerprint(text)} />
        <p class="quiet">
          {PURPOSES[origin]}, from {getSender(thread, message)}
        </p>
        {text && <TextBox c={c} form={form} label="Its text" text={text} />}
        <div class="buttons">
          {text && button("edit", "Save")}
          {!first && button("up", "Move up", false)}
          {text && activeRun(thread) && !thread.hold && button("steer", "Steer with it")}
          {button("drop", "Drop")}
        </div>
        <small class="unsaved">Your edit is not saved.</small>
      </Form>
    </li>
  );
}

export function Queue({ view }: { view: ThreadView }) {
  const queue = listQueued(view.thread);
  return (
    <section id="queue" data-live="" aria-label="Queue">
      {queue.length > 0 && (
        <>
          <h2>
            Queue <span class="count">{queue.length}</span>
          </h2>
          <ol class="card list">
            {queue.map((message, index) => (
              <QueuedMessage message={message} first={index === 0} view={view} />
            ))}
          </ol>
        </>
      )}
    </section>
  );
}
