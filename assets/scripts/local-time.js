// Adds the reader's own time after a time of another zone. That is in a shadow root, so a refresh leaves it alone.

class LocalTime extends HTMLElement {
  static observedAttributes = ["datetime", "shown"];
  #own = document.createElement("span");

  constructor() {
    super();
    this.#own.style.whiteSpace = "nowrap";
    this.attachShadow({ mode: "open" }).append(document.createElement("slot"), " ", this.#own);
  }

  attributeChangedCallback() {
    const [time, shown] = LocalTime.observedAttributes.map((name) => this.getAttribute(name));
    if (!time) return;
    const own = new Date(time).toLocaleString("sv-SE").slice(0, 16);
    this.#own.textContent = own === shown ? "" : `(${own} your time)`;
  }
}

customElements.define("local-time", LocalTime);
