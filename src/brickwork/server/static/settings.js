// What few people need, folded away under the wall.
import { json } from "./api.js";
import { addBricks, syncWith } from "./bricks.js";
import { Choose } from "./files.js";
import { announce, ask } from "./notices.js";
import { html } from "./preact.js";
import { canChange, state } from "./state.js";

async function keepPictures(thumbnails) {
  const lines = ["Those already kept leave the labels, but stay in the history until it drops them."];
  if (!thumbnails && state.labels.length && !(await ask("Stop keeping pictures?", { stop: "Stop keeping them" }, { lines }))) return;
  const outcome = await json("PATCH", "model", { thumbnails });
  await announce(thumbnails ? "A small picture is kept of each photo taught from now on." : "Pictures are no longer kept.", outcome);
}

// The tick shows what the model says, so it waits for the server.
function toggle(event) {
  event.preventDefault();
  return keepPictures(!state.model.thumbnails);
}

function sync(event) {
  event.preventDefault();
  return syncWith(event.target.elements.other.value);
}

export const Settings = () => html`
  <details id="settings">
    <summary>Settings and sharing</summary>
    <div class="card">
      ${canChange() && html`
        <label class="choice">
          <input id="keep-pictures" type="checkbox" checked=${state.model.thumbnails} onClick=${toggle} />
          Keep a small picture of each photo taught from now on
        </label>
        <div class="buttons">
          <p class="quiet">Each label is one file, called a brick. Open a label to download it, or add one from another model.</p>
          <${Choose} id="choose-bricks" accept=".brick" take=${addBricks}>Add a brick<//>
        </div>
        <form id="sync" class="buttons" onSubmit=${sync}>
          <input name="other" type="url" required aria-label="The address of another copy" placeholder="The address that another copy printed" />
          <button>Sync…</button>
        </form>`}
      <p class="quiet">Programs can use this model through its <a href="docs">HTTP API</a>.</p>
    </div>
  </details>`;
