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
  const offer = await inspected(item);
  const { label, examples, ours, choices } = offer;
  if (offer.error) return plain(offer);
  if (!choices.length) return `${label} is already here, with the same photos.`;
  const offered = Object.fromEntries(choices.map((choice) => [choice, CHOICES[choice]]));
  const question = `${label} is already here, from ${counted(ours, "photo")}. The one in ${item.file.name} has ${counted(examples, "photo")}.`;
  const choice = ours ? await ask(question, offered, "Keep ours") : "add";
  if (!choice) return `kept our ${label}.`;
  const { changes, step, notices } = await json("POST", "bricks", ours ? { [choice]: true } : {}, form([item]));
  steps.push(step);
  const done = { add: "added", replace: "replaced", combine: "combined" }[choice];
  return [`${done} ${label}, which has ${counted(changes[0].examples, "photo")}.`, ...notices.map(plain)].join(" ");
}

export async function addBricks(items) {
  const [details, steps] = [[], []];
  for (const item of items) {
    details.push(`${item.path}: ${await add(item, steps).catch(plain)}`);
  }
  await refresh();
  notify(`Took in ${steps.filter(Boolean).length} of ${counted(items.length, "file")}.`, { details, steps });
}

async function removeFile(file) {
  if (!(await ask(`Remove ${file} from the model's folder?`, { remove: "Remove" }))) return;
  const { notices } = await json("DELETE", "bricks", { file });
  await announce(`Removed ${file}.`, { notices }); // The history cannot put a damaged file back.
}

async function replaceFile(file, [item]) {
  const offer = await inspected(item);
  if (!offer.label) throw new Error(`${item.path}: ${plain(offer)}`);
  await json("DELETE", "bricks", { file });
  await refresh();
  await addBricks([item]);
}

const FAULTS = {
  label_doubled: "is a second brick for a label that has one",
  recipes_differ: "looks at photos in another way than the other bricks",
  holds_erased: "is an old copy that holds erased photos",
  newer_format: "was made by a newer Brickwork",
};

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
          <p>${file} ${FAULTS[code] ?? "is damaged"}, so the model cannot answer.</p>
          ${canChange() && html`
            <${Choose} accept=".brick" take=${(items) => replaceFile(file, items)}>Replace it<//>
            <button onClick=${() => removeFile(file)}>Remove it</button>`}
        </div>`)}
    </div>`;
}
