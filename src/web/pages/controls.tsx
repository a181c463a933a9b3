import { askingOf, buttonsFor } from "../../commands/shared/buttons.ts";
import type { Message } from "../../threads/model/documents.ts";
import { activeRun, familyOf, isSettled, lastFinishedRun } from "../../threads/model/state.ts";
import { summaryOf } from "../../threads/wording/status.ts";
import type { Viewer } from "../context.ts";
import { Table } from "../parts/basics.tsx";
import { Proof } from "../parts/layout.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { LONGEST_TEXT } from "../form-actions.ts";
import type { Subject } from "./thread-view.tsx";

/** Why the thread is as it is, with all that a person must read before they answer it. */
function Situation({ issue, thread }: Subject) {
  const {
    hold,
    permissions: { request: approval },
    proposal,
    waits: { blocked },
  } = thread;
  const question = blocked?.on === "answer" ? lastFinishedRun(thread)?.question : undefined;
  return (
    <>
      <Markdown text={hold && "reason" in hold ? hold.reason : summaryOf(issue, thread)} />
      {question && <blockquote class="text">{question}</blockquote>}
      {approval && !approval.answer && <pre tabindex={0}>{approval.detail}</pre>}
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

export function Controls({ subject, viewer, typed }: { subject: Subject; viewer: Viewer; typed?: string }) {
  const { issue, thread, path } = subject;
  const alternatives = familyOf(issue, thread).filter((other) => other !== thread && !isSettled(other));
  const buttons = buttonsFor(thread, alternatives.length);
  const row = (withText: boolean) =>
    buttons
      .filter(({ takesText = false }) => takesText === withText)
      .map(({ name, label, confirm }, index) => (
        <button
          name="name"
          value={name}
          title={`/${name}`}
          data-confirm={confirm}
          class={withText && index === 0 ? "primary" : undefined}
        >
          {label}
        </button>
      ));
  return (
    <form class="card controls" method="post" action={`${path}/commands`} aria-label="Commands">
      <Proof viewer={viewer} />
      <div id="situation" data-live="">
        <Situation {...subject} />
        <input type="hidden" name="saw" value={askingOf(thread)} />
        <div class="buttons">{row(false)}</div>
      </div>
      {buttons.some(({ takesText }) => takesText) && (
        <>
          <textarea
            name="text"
            rows={2}
            maxlength={LONGEST_TEXT}
            aria-label="Message"
            placeholder="A message for the agent, as you would write it after the command"
          >
            {typed}
          </textarea>
          <div id="senders" class="buttons" data-live="">
            {row(true)}
          </div>
        </>
      )}
    </form>
  );
}

function Waiting({
  message,
  first,
  subject,
  viewer,
}: {
  message: Message;
  first: boolean;
  subject: Subject;
  viewer: Viewer;
}) {
  const { id, origin, by, text } = message;
  return (
    <li>
      <form
        method="post"
        action={`${subject.path}/queue`}
        aria-label={`Message: ${text.slice(0, 40) || origin}`}
      >
        <Proof viewer={viewer} />
        <input type="hidden" name="message" value={id} />
        <p class="quiet">
          {origin} from {by}
        </p>
        <textarea id={`message-${id}`} name="text" rows={2} maxlength={LONGEST_TEXT} aria-label="Its text">
          {text}
        </textarea>
        <div class="buttons">
          <button name="act" value="edit">
            Save
          </button>
          {!first && (
            <button name="act" value="up">
              Move up
            </button>
          )}
          {activeRun(subject.thread) && (
            <button name="act" value="steer">
              Steer with it
            </button>
          )}
          <button name="act" value="drop">
            Drop
          </button>
        </div>
      </form>
    </li>
  );
}

export function Queue({ subject, viewer }: { subject: Subject; viewer: Viewer }) {
  const { queue } = subject.thread;
  return (
    <section id="queue" data-live="" aria-label="Queue">
      {queue.length > 0 && (
        <>
          <h2>
            Queue <span class="count">{queue.length}</span>
          </h2>
          <ol class="card list">
            {queue.map((message, index) => (
              <Waiting message={message} first={index === 0} subject={subject} viewer={viewer} />
            ))}
          </ol>
        </>
      )}
    </section>
  );
}
