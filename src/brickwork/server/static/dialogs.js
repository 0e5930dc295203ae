// Modal dialogs: one that any panel can fill, the question, and the token.
import { isToken } from "./api.js";
import { html, useLayoutEffect, useRef } from "./preact.js";
import { state, update } from "./state.js";

// Open for as long as it is drawn. The focus then goes back to where it was.
export function Dialog({ id, name, close, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const [element, before] = [dialog.current, document.activeElement];
    element.showModal();
    return () => {
      element.close();
      setTimeout(() => document.activeElement === document.body && (before.isConnected ? before : document.querySelector("main")).focus());
    };
  }, []);
  const cancel = (event) => {
    if (event.target !== dialog.current) return; // A file chooser was cancelled.
    event.preventDefault();
    close?.();
  };
  return html`<dialog id=${id} ref=${dialog} aria-label=${name} oncancel=${cancel}>${children}</dialog>`;
}

export function Question({ text, choices, cancel, answer }) {
  return html`
    <${Dialog} id="question" name=${text} close=${() => answer("")}>
      <p>${text}</p>
      <div class="buttons">
        <button onClick=${() => answer("")}>${cancel}</button>
        ${Object.entries(choices).map(([key, words]) => html`<button class="primary" onClick=${() => answer(key)}>${words}</button>`)}
      </div>
    <//>`;
}

export function Unlock({ why, unlock }) {
  const submit = (event) => {
    event.preventDefault();
    const token = event.target.elements.token.value.trim();
    event.target.reset();
    if (isToken(token)) unlock(token);
    else update({ locked: { ...state.locked, why: "That token is wrong: it has only Latin letters, digits and signs." } });
  };
  return html`
    <${Dialog} id="unlock" name="Token">
      <form onSubmit=${submit}>
        <label for="token">${why}</label>
        <div class="buttons"><input id="token" type="password" required /><button class="primary">Open</button></div>
      </form>
    <//>`;
}
