import { randomUUID } from "node:crypto";
import type { Child } from "hono/jsx";
import { MAX_TEXT_LENGTH } from "../../commands/shared/buttons.ts";
import type { RequestContext } from "../context.ts";
import { readTyped } from "../presses/outcomes.ts";

interface FormProps {
  c: RequestContext;
  /** Unique on the page, and the same each time that the page shows this form. */
  id: string;
  action: string;
  label?: string;
  class?: string;
  children: Child;
}

/** Every form that changes something. Its answer is shown on the page that holds it. Put it in a `data-live` part. */
export function Form({ c, id, action, label, class: className, children }: FormProps) {
  const { pathname, search } = new URL(c.req.url);
  return (
    <form id={id} class={className} method="post" action={action} aria-label={label}>
      <input type="hidden" name="token" value={c.var.viewer.formToken} />
      <input type="hidden" name="once" value={randomUUID()} />
      <input type="hidden" name="back" value={pathname + search} />
      <input type="hidden" name="form" value={id} />
      {children}
    </form>
  );
}

interface TextBoxProps {
  c: RequestContext;
  /** The id of its form. */
  form: string;
  label: string;
  placeholder?: string;
  rows?: number;
  /** What it holds before anyone types. */
  text?: string;
}

/** For a page without script, it gets back what the last press has not used. */
export async function TextBox({ c, form, label, placeholder, rows = 2, text }: TextBoxProps) {
  const typed = await readTyped(c, form);
  return (
    <textarea
      id={`${form}-text`}
      name="text"
      rows={rows}
      maxlength={MAX_TEXT_LENGTH}
      aria-label={label}
      placeholder={placeholder}
      data-unsent={typed && ""}
    >
      {typed ?? text}
    </textarea>
  );
}
