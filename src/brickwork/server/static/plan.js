// Folders that name their labels. The names are shown first, and can be changed or read from other folders.
import { json } from "./api.js";
import { Dialog, NameInput } from "./dialogs.js";
import { pathOfFile } from "./intake.js";
import { settleAll } from "./labelling.js";
import { teach } from "./lessons.js";
import { Preview } from "./pictures.js";
import { html } from "./preact.js";
import { purpose, state, update } from "./state.js";
import { counted, inOrder, listed } from "./text.js";

// A reading is one way to group the photos: a list of { name, flaw, members }, whose members are places in `photos`.
function readingOf(namings) {
  const groups = Map.groupBy(namings.keys(), (at) => JSON.stringify(namings[at]));
  const reading = [...groups.values()].map((members) => ({ ...namings[members[0]], members }));
  // A part's good pictures come before its flaws, as they must be taught.
  return reading.sort((one, other) => inOrder(one.name, other.name) || inOrder(one.flaw ?? "", other.flaw ?? ""));
}

// A reading for each depth of folder.
function readingsByDepth(paths) {
  const folders = paths.map((path) => path.split("/").slice(0, -1));
  const deepest = folders.reduce((most, { length }) => Math.max(most, length), 0);
  return Array.from({ length: deepest }, (_, depth) => readingOf(folders.map((names) => ({ name: names[depth] ?? "" }))));
}

// The reading that `learn` would take, or null if the folders have two.
async function usualReading(paths) {
  if (purpose() === "flaws") {
    const parts = await json("POST", "parts", {}, { paths });
    return readingOf(parts.map((found) => (found ? { name: found.part ?? "", flaw: found.flaw } : { name: "", isSpare: true })));
  }
  try {
    const labels = await json("POST", "folders", {}, { paths });
    return readingOf(labels.map((label) => ({ name: label ?? "" })));
  } catch (error) {
    if (error.code !== "folders_unclear") throw error;
    return null;
  }
}

const namesIn = (reading) => [...new Set(reading.map(({ name }) => name.trim()).filter(Boolean))];

export async function propose(photos, notes) {
  const paths = photos.map(pathOfFile);
  const usual = await usualReading(paths);
  const others = purpose() === "flaws" ? [] : readingsByDepth(paths).filter((reading) => namesIn(reading).length);
  const byTitle = Map.groupBy([usual, ...others].filter(Boolean), (reading) => listed(namesIn(reading)));
  const readings = [...byTitle].map(([title, [groups]]) => ({ title, groups }));
  const typed = state.name.trim();
  // A typed name may have been meant for other photos, so a folder's own name comes first.
  const asTyped = usual?.length === 1 && typed && typed !== usual[0].name && [{ ...usual[0], name: typed }];
  if (asTyped) readings.push({ title: typed, groups: asTyped });
  const chosen = !usual ? null : asTyped && !usual[0].name ? readings.length - 1 : 0;
  update({ plan: { photos, notes, readings, chosen, groups: readings[chosen]?.groups ?? null } });
}

async function carryOut({ photos, notes, groups }) {
  const labelOf = await settleAll(namesIn(groups));
  if (!labelOf || !state.plan) return;
  const named = groups.filter(({ name }) => name.trim());
  const parts = named.map(({ name, flaw, members }) => ({
    label: labelOf.get(name.trim()),
    flaw,
    photos: members.map((at) => photos[at]),
  }));
  parts.sort((one, other) => Boolean(one.flaw) - Boolean(other.flaw)); // A part must be there before its flaws.
  const unnamed = groups.filter((group) => !named.includes(group)).flatMap(({ members }) => members);
  const leftOut = unnamed.map((at) => `${photos[at].path}: it was given no label.`);
  const taught = teach(parts, { notes: [...notes, ...leftOut] });
  update({ plan: null, name: labelOf.has(state.name.trim()) ? "" : state.name });
  await taught;
}

function Group({ group, photos, rename }) {
  const first = photos[group.members[0]];
  const kind = group.isSpare ? "Test pictures and masks" : group.flaw ? `Flaw: ${group.flaw}` : purpose() === "flaws" && "Good";
  return html`
    <li title=${first.path}>
      <${Preview} photo=${first} />
      <${NameInput} pattern=${undefined} placeholder="Left out" disabled=${group.isSpare} aria-label=${`The label of ${first.path}`}
        value=${group.name} onInput=${(event) => rename(event.target.value)} />
      <span class="count">${counted(group.members.length, "photo")}${kind && html`<small class="quiet">${kind}</small>`}</span>
    </li>`;
}

export function Plan({ plan }) {
  const { photos, notes, readings, chosen, groups } = plan;
  const revise = (changes) => update({ plan: { ...plan, ...changes } });
  const rename = (group, name) => revise({ groups: groups.map((other) => (other === group ? { ...group, name } : other)) });
  const close = () => update({ plan: null });
  const count = groups ? namesIn(groups).length : 0;
  const noun = purpose() === "flaws" ? "part" : "label";
  const submit = (event) => {
    event.preventDefault();
    return carryOut(plan);
  };
  return html`
    <${Dialog} id="plan" name="Labels to teach" close=${close}>
      <h2>${groups ? `Are these the right ${noun}s?` : "Which folders are the labels?"}</h2>
      <form class="stack" onSubmit=${submit}>
        ${readings.length > 1 && html`
          <div class="readings" role="radiogroup" aria-label="The folders that are the labels">
            ${readings.map((reading, at) => html`
              <label>
                <input type="radio" name="reading" checked=${at === chosen}
                  onChange=${() => revise({ chosen: at, groups: reading.groups })} />
                ${reading.title}
              </label>`)}
          </div>`}
        ${groups && html`
          <ul class="rows scrolls">
            ${groups.map((group, at) => html`
              <${Group} key=${`${chosen} ${at}`} group=${group} photos=${photos} rename=${(name) => rename(group, name)} />`)}
          </ul>
          <p class="quiet">
            Change any name. Photos with no name are left out${notes.length ? `, with ${counted(notes.length, "other file")}` : ""}.
          </p>`}
        <div class="buttons end">
          <button type="button" onClick=${close}>Cancel</button>
          <button class="primary" disabled=${!count}>Teach${count > 0 && ` ${counted(count, noun)}`}</button>
        </div>
      </form>
    <//>`;
}
