// Brick files from elsewhere, and mending a model whose own are at fault.
import { form, json, refresh } from "./api.js";
import { Choose, isBrick } from "./files.js";
import { announce, ask, notify } from "./notices.js";
import { html } from "./preact.js";
import { canChange, counted, state } from "./state.js";
import { plain } from "./wording.js";

const CHOICES = { replace: "Replace ours", combine: "Combine the two" };

async function inspected(item) {
  if (!isBrick(item)) return { error: "it is not a brick. A brick's name ends in .brick." };
  return (await json("POST", "offers", {}, form([item])))[0];
}

async function add(item, steps) {
  const { error, label, examples, ours, choices } = await inspected(item);
  if (error) return state.model.problems.length && label ? "mend the problem at the top first." : plain(error);
  if (!choices.length) return `${label} is already here, with the same photos.`;
  const offered = Object.fromEntries(choices.map((choice) => [choice, CHOICES[choice]]));
  const question = `${label} is already here, from ${counted(ours, "photo")}. The one in ${item.file.name} has ${counted(examples, "photo")}.`;
  const choice = ours ? await ask(question, offered, "Keep ours") : "add";
  if (!choice) return `kept our ${label}.`;
  const { changes, step, warnings } = await json("POST", "bricks", ours ? { [choice]: true } : {}, form([item]));
  steps.push(step);
  const done = { add: "added", replace: "replaced", combine: "combined" }[choice];
  return [`${done} ${label}, which has ${counted(changes[0].examples, "photo")}.`, ...warnings.map(plain)].join(" ");
}

export async function addBricks(items) {
  const [details, steps] = [[], []];
  for (const item of items) {
    details.push(`${item.path}: ${await add(item, steps).catch((error) => plain(error.message))}`);
  }
  await refresh();
  notify(`Took in ${steps.filter(Boolean).length} of ${counted(items.length, "file")}.`, { details, steps });
}

async function removeFile(file) {
  if (!(await ask(`Remove ${file} from the model's folder?`, { remove: "Remove" }))) return;
  const { warnings } = await json("DELETE", "bricks", { file });
  await announce(`Removed ${file}.`, { warnings }); // The history cannot put a damaged file back.
}

async function replaceFile(file, [item]) {
  const { error, label } = await inspected(item);
  if (!label) throw new Error(`${item.path}: ${plain(error)}`);
  await json("DELETE", "bricks", { file });
  await refresh();
  await addBricks([item]);
}

function whatIsWrong(file) {
  const problem = state.model.problems.find((text) => text.includes(file)) ?? "";
  if (problem.includes("both hold the label")) return "is a second brick for a label that has one";
  if (problem.includes("do not mix")) return "looks at photos in another way than the other bricks";
  return problem.includes("newer format") ? "was made by a newer Brickwork" : "is damaged";
}

export function Problems() {
  const { problems, at_fault: files, missing } = state.model;
  const others = problems.filter((text) => !files.some((file) => text.includes(file)));
  return (missing || problems.length > 0) && html`
    <div id="problems" class="problem" role="alert">
      ${missing && html`<p>The model's folder has been deleted or moved. Put it back, or teach a label to start again.</p>`}
      ${others.map((text) => html`<p>${plain(text)}</p>`)}
      ${files.map((file) => html`
        <div key=${file} class="buttons">
          <p>${file} ${whatIsWrong(file)}, so the model cannot answer.</p>
          ${canChange() && html`
            <${Choose} accept=".brick" take=${(items) => replaceFile(file, items)}>Replace it<//>
            <button onClick=${() => removeFile(file)}>Remove it</button>`}
        </div>`)}
    </div>`;
}
