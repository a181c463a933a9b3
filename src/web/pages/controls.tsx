import { getButton, getButtonNames, MAX_TEXT_LENGTH } from "../../commands/shared/buttons.ts";
import type { Message } from "../../threads/model/documents.ts";
import { getSender } from "../../threads/model/senders.ts";
import { activeRun, isSettled, lastFinishedRun } from "../../threads/model/state.ts";
import { getShown } from "../../threads/views/shown.ts";
import { summarizeState } from "../../threads/wording/status.ts";
import { Table } from "../parts/basics.tsx";
import { Form } from "../parts/form.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { CommandButton } from "../parts/thread-buttons.tsx";
import type { ThreadView } from "./thread-view.tsx";

/** Explains the thread's state, with all that a person must read before they answer. */
function ThreadStatus({ issue, thread }: ThreadView) {
  const { hold, proposal } = thread;
  const { request } = thread.permissions;
  const question = thread.waits.blocked?.on === "answer" ? lastFinishedRun(thread)?.question : undefined;
  return (
    <>
      <Markdown text={hold && "reason" in hold ? hold.reason : summarizeState(issue, thread)} />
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

export function Controls({ view, typed }: { view: ThreadView; typed?: string }) {
  const { c, issue, thread, path } = view;
  const shown = getShown(thread);
  const names = getButtonNames(issue, thread);
  const takesText = (name: string) => getButton(name, shown)?.takesText === true;
  const row = (withText: boolean) =>
    names
      .filter((name) => takesText(name) === withText)
      .map((name) => (
        <CommandButton
          form="commands"
          action={`${path}/commands`}
          name={name}
          shown={shown}
          primary="agent"
        />
      ));
  return (
    <Form c={c} id="commands" class="card controls" action={`${path}/commands`} label="Commands">
      <div id="status" data-live="">
        <ThreadStatus {...view} />
        <div class="buttons">{row(false)}</div>
      </div>
      {names.some(takesText) && (
        <>
          <textarea
            name="text"
            rows={2}
            maxlength={MAX_TEXT_LENGTH}
            aria-label="Message"
            placeholder="A message for the agent, as you would write it after the command"
          >
            {typed}
          </textarea>
          <div id="text-buttons" class="buttons" data-live="">
            {row(true)}
          </div>
        </>
      )}
    </Form>
  );
}

function QueuedMessage({ message, first, view }: { message: Message; first: boolean; view: ThreadView }) {
  const { id, origin, text } = message;
  return (
    <li>
      <Form
        c={view.c}
        id={`queued-${id}`}
        action={`${view.path}/queue`}
        label={`Message: ${text.slice(0, 40) || origin}`}
      >
        <input type="hidden" name="message" value={id} />
        <p class="quiet">
          {origin} from {getSender(view.thread, message)}
        </p>
        <textarea id={`message-${id}`} name="text" rows={2} maxlength={MAX_TEXT_LENGTH} aria-label="Its text">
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
          {activeRun(view.thread) && (
            <button name="act" value="steer">
              Steer with it
            </button>
          )}
          <button name="act" value="drop">
            Drop
          </button>
        </div>
      </Form>
    </li>
  );
}

export function Queue({ view }: { view: ThreadView }) {
  const { queue } = view.thread;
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
