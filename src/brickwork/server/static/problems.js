// What is wrong with the model's folder, and mending it.
import { form, json } from "./api.js";
import { Choose } from "./files.js";
import { refreshIfThere } from "./model.js";
import { announce, ask, notify } from "./notices.js";
import { html } from "./preact.js";
import { canChange, state } from "./state.js";
import { plain } from "./wording.js";

// These files are whole, and only do not belong. Any other at fault is damaged, and a good copy can replace it.
const OUT_OF_PLACE = {
  label_doubled: "is a second file for a label that has one",
  recipes_differ: "looks at photos in another way than the other labels",
  holds_erased: "is an old copy that holds erased photos",
  newer_format: "was made by a newer Brickwork",
};

async function removeFile(file) {
  if (!(await ask(`Remove ${file} from the model's folder?`, { remove: "Remove" }, { danger: "remove" }))) return;
  const outcome = await json("DELETE", "bricks", { file });
  await announce(`Removed ${file}.`, outcome, { steps: [] }); // The history cannot put a damaged file back.
}

async function replaceFile(file, [item]) {
  const { label } = await json("PUT", "bricks", { file }, form([item])).catch((error) => {
    throw error.offline ? error : new Error(`Nothing was replaced. ${item.path}: ${plain(error)}`);
  });
  await refreshIfThere();
  notify(`Mended ${label}.`);
}

export function Problems() {
  const { notices: problems, missing } = state.model;
  const others = problems.filter(({ fields }) => !fields.file);
  const codeOfFile = new Map(problems.filter(({ fields }) => fields.file).map(({ code, fields }) => [fields.file, code]));
  return (missing || problems.length > 0) && html`
    <div id="problems" class="problem" role="alert">
      ${missing && html`<p>The model's folder has been deleted or moved. Put it back, or teach a label to start again.</p>`}
      ${others.map((problem) => html`<p>${plain(problem)}</p>`)}
      ${[...codeOfFile].map(([file, code]) => html`
        <div key=${file} class="buttons">
          <p>${file} ${OUT_OF_PLACE[code] ?? "is damaged"}, so the model cannot answer.</p>
          ${canChange() && !OUT_OF_PLACE[code] && html`
            <${Choose} class="primary" accept=".brick" take=${(items) => replaceFile(file, items)}>Replace it<//>`}
          ${canChange() && html`<button onClick=${() => removeFile(file)}>Remove it</button>`}
        </div>`)}
    </div>`;
}
