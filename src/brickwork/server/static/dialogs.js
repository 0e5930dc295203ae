// Modal dialogs: one that any screen can fill, and the question.
import { Preview } from "./pictures.js";
import { html, useLayoutEffect, useRef } from "./preact.js";

// Open for as long as it is drawn. The focus then goes back to where it was.
export function Dialog({ id, name, close, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    const before = document.activeElement;
    element.showModal();
    return () => {
      element.onclose = null;
      element.close();
      setTimeout(() => {
        if (document.activeElement === document.body) (before.isConnected ? before : document.querySelector("main")).focus();
      });
    };
  }, []);
  // Escape closes it, and the browser does not always let a page prevent that.
  useLayoutEffect(() => void (dialog.current.onclose = close));
  return html`<dialog id=${id} ref=${dialog} aria-label=${name}>${children}</dialog>`;
}

export function Question({ title, choices, answer, lines = [], cancel = "Cancel", danger, photo, field }) {
  const submit = (event) => {
    event.preventDefault();
    answer(field ? event.target.elements.typed.value.trim() : event.submitter.value);
  };
  const styleOf = (key, at) => (key === danger ? "danger" : at === 0 ? "primary" : "");
  return html`
    <${Dialog} id="question" name=${title} close=${() => answer("")}>
      <h2>${title}</h2>
      <form class="stack" onSubmit=${submit}>
        ${photo && html`<${Preview} photo=${photo} side=${600} class="whole" />`}
        ${lines.length > 0 && html`<ul class="lines">${lines.map((line) => html`<li>${line}</li>`)}</ul>`}
        ${field && html`
          <label class="field">${field.label}<${NameInput} name="typed" list="suggestions" required /></label>
          <datalist id="suggestions">${field.suggestions.map((text) => html`<option value=${text} />`)}</datalist>`}
        <div class="buttons end">
          <button type="button" autofocus=${!field} onClick=${() => answer("")}>${cancel}</button>
          ${Object.entries(choices).map(([key, words], at) => html`<button class=${styleOf(key, at)} value=${key}>${words}</button>`)}
        </div>
      </form>
    <//>`;
}

// A box for a label's name, which suggests the labels that there are.
export const NameInput = (attributes) => html`
  <input list="known" dir="auto" autocomplete="off" maxlength="1000" pattern=".*\\S.*" ...${attributes} />`;
