// What the other modules need to know about an element across updates of the page.

/** These differ between two views of the same form. */
const PASSING_FIELDS = ["once", "back", "was"];

/** The same for two controls only if they do the same. */
export function identify(control) {
  const { tagName, id, form } = control;
  if (tagName !== "BUTTON")
    return JSON.stringify([tagName, id || control.parentElement?.closest("[id]")?.id, control.href]);
  const fields = [...(form?.querySelectorAll("[type=hidden]") ?? [])]
    .filter(({ name }) => !PASSING_FIELDS.includes(name))
    .map(({ value }) => value);
  return JSON.stringify([control.value, control.getAttribute("formaction"), control.textContent, fields]);
}

/**
 * Where an element stood, for after it is gone: its neighbours and ancestors, the nearest first, each with the
 * argument for `insertAdjacentElement`. An update may reuse an element without an id for something else.
 */
export function listPlaces(element) {
  const places = [];
  for (let node = element; node.parentElement; node = node.parentElement) {
    const siblings = [...node.parentElement.children];
    const index = siblings.indexOf(node);
    places.push(
      ...siblings.slice(index + 1).map((near) => ({ near, position: "beforebegin" })),
      ...siblings
        .slice(0, index)
        .toReversed()
        .map((near) => ({ near, position: "afterend" })),
      { near: node.parentElement, position: "beforeend" },
    );
  }
  return places.filter(({ near }) => near.hasAttribute("id") && !near.matches("a, button, input, textarea"));
}

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const hideNote = () => document.getElementById("form-note")?.remove();

/** Says beside a form why its press has no answer from the server. Updates leave `data-local` elements alone. */
export function showNote(form, text) {
  hideNote();
  const note = createElement("p", { id: "form-note", className: "note refused", role: "alert" }, text);
  note.dataset.local = "";
  (form.isConnected ? form : document.getElementById("main")).append(note);
  note.scrollIntoView({ block: "nearest" });
}
