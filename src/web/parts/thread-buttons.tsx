import type { Child } from "hono/jsx";
import { getButton } from "../../commands/shared/buttons.ts";
import type { Shown } from "../../threads/views/shown.ts";
import { type RequestContext, threadPath } from "../context.ts";
import { Form, TextBox } from "./form.tsx";

interface ThreadButtonsProps {
  c: RequestContext;
  /** Needed only if the page has two of these for one thread. */
  id?: string;
  repo: number;
  thread: string;
  /** The commands to offer, in this order. `getButtonNames` lists those that apply to a thread. */
  names: string[];
  /** From `getShown`, at the moment when the rest of the page was read. */
  shown: Shown;
  /** The button that stands out. Ctrl-Enter in the box presses it, if it takes text. */
  primary?: string;
  /** Adds a box for text. */
  box?: { label: string; placeholder?: string; rows?: number; text?: string };
  /** Goes before the buttons. */
  children?: Child;
}

interface CommandButtonProps extends Pick<ThreadButtonsProps, "shown" | "primary"> {
  /** The id of its form. */
  form: string;
  action: string;
  name: string;
}

/** It carries what the page showed in itself, so that no refresh can change one without the other. */
export function CommandButton({ form, action, name, shown, primary }: CommandButtonProps) {
  const button = getButton(name, shown);
  if (!button) return null;
  const { label, confirm, about, takesText } = button;
  return (
    <button
      id={`${form}-${name}`}
      name="name"
      value={name}
      formaction={about && `${action}?shown=${encodeURIComponent(shown[about])}`}
      title={`/${name}`}
      class={name === primary ? "primary" : undefined}
      data-confirm={confirm}
      data-takes-text={takesText && ""}
    >
      {label}
    </button>
  );
}

/** Some of a thread's buttons, for any page. */
export function ThreadButtons(props: ThreadButtonsProps) {
  const { c, repo, thread, id = `buttons-${repo}-${thread}`, names, shown, primary, box, children } = props;
  const action = `${threadPath(repo, thread)}/commands`;
  return (
    <Form c={c} id={id} class="thread-buttons" action={action} label={`Commands for ${thread}`}>
      {children}
      {box && <TextBox c={c} form={id} rows={1} {...box} />}
      <div class="buttons">
        {names.map((name) => (
          <CommandButton form={id} action={action} name={name} shown={shown} primary={primary} />
        ))}
      </div>
    </Form>
  );
}
