// The screen that asks for the server's token.
import { isToken } from "./api.js";
import { html, useEffect } from "./preact.js";
import { state, update } from "./state.js";

export function Unlock({ why, unlock }) {
  useEffect(() => document.getElementById("token").focus(), []);
  const submit = (event) => {
    event.preventDefault();
    const token = event.target.elements.token.value.trim();
    event.target.reset();
    if (isToken(token)) unlock(token);
    else update({ locked: { ...state.locked, why: "That token is wrong: it has only Latin letters, digits and signs." } });
  };
  return html`
    <form id="unlock" class="card narrow" onSubmit=${submit}>
      <h2>This model is locked</h2>
      <label for="token">${why}</label>
      <div class="buttons"><input id="token" type="password" required /><button class="primary">Open</button></div>
    </form>`;
}
