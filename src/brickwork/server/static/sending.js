// Sending one batch of a lesson, and settling with the person what the server would not take as it is.
import { form, json } from "./api.js";
import { ask } from "./notices.js";
import { fileName } from "./text.js";
import { plain } from "./wording.js";

export class Cancelled extends Error {}

const whySkipped = (skipped) => `${skipped.source}: ${plain(skipped)}`;

// It adds what became of the photos to `report`.
export async function send(lesson, part, photos, report, anyway = false) {
  if (!photos.length) return;
  const { label, flaw, boxes, point } = part;
  const query = { strict: false, move: lesson.move, anyway };
  if (lesson.patches) query.method = "patches";
  if (boxes) Object.assign(query, { find: true, whole: true });
  if (report.steps.length) query.step = report.steps.at(-1); // One lesson is one step, however many requests it takes.
  const fields = { label, flaw, boxes: (boxes || point) && JSON.stringify([boxes ?? [{ box: point }]]) };
  let outcome;
  try {
    outcome = await json("POST", "learn", query, form(photos, fields));
  } catch (error) {
    if (!Object.hasOwn(REMEDIES, error.code)) throw error;
    const again = (some, options = {}) => send(lesson, { ...part, ...options.as }, some, report, options.anyway ?? anyway);
    return REMEDIES[error.code]({ error, photos, report, again });
  }
  report.changes.push(...outcome.changes);
  report.notes.push(...outcome.skipped.map(whySkipped));
  report.warnings.push(...outcome.notices.map(plain));
  Object.assign(report.countErrors, outcome.count_errors);
  if (outcome.step) report.steps.push(outcome.step);
  if (boxes || outcome.skipped.length < photos.length) report.usable.add(part.title);
}

function noneReadable({ error, report }) {
  report.notes.push(...error.fields.skipped.map(whySkipped));
}

async function oneAtATime({ error, photos, report, again }) {
  if (photos.length === 1) report.notes.push(`${photos[0].path}: ${plain(error)}`);
  else for (const photo of photos) await again([photo]);
}

// "Anyway" is said of one picture, so that one goes alone. The others are still checked.
async function farFromGood({ error, photos, report, again }) {
  const { source, label } = error.fields;
  const photo = photos.find(({ path }) => path === source);
  if (!photo) throw error;
  const lines = [`${fileName(source)} is far from the good pictures of ${label}. Taught as good, it would let such flaws pass.`];
  const choice = await ask("Is this one really good?", { skip: "Leave it out", good: "It is good" }, { lines, photo });
  if (!choice) throw new Cancelled();
  await again(photos.filter((other) => other !== photo));
  if (choice === "good") await again([photo], { anyway: true });
  else report.notes.push(`${source}: you left it out.`);
}

async function partAlreadyKnown({ error, photos, again }) {
  const { label, other } = error.fields;
  const lines = [`If they show a flaw of ${other}, teach them as that. As a part of their own, they would pass as good.`];
  const choices = { flaw: `They show the flaw ${label}`, part: "They show another part" };
  const choice = await ask(`These pictures look like ${other}.`, choices, { lines, photo: photos[0] });
  if (!choice) throw new Cancelled();
  await again(photos, choice === "flaw" ? { as: { label: other, flaw: label } } : { anyway: true });
}

async function flawUnclear({ error, photos, report, again }) {
  const { source } = error.fields;
  const photo = photos.find(({ path }) => path === source);
  if (!photo) throw error;
  let point;
  const lines = [`It is not clear where the flaw lies in ${fileName(source)}. Press it in the picture.`];
  const choice = await ask("Where is the flaw?", { here: "It is here", skip: "Leave it out" }, { lines, photo, point: (place) => (point = place) });
  if (!choice) throw new Cancelled();
  if (choice === "here" && !point) return flawUnclear({ error, photos, report, again });
  await again(photos.filter((other) => other !== photo));
  if (choice === "here") await again([photo], { as: { point } });
  else report.notes.push(`${source}: you left it out.`);
}

const REMEDIES = {
  flaw_unclear: flawUnclear,
  nothing_readable: noneReadable,
  upload_too_large: oneAtATime,
  file_changed: oneAtATime,
  far_over_the_line: farFromGood,
  part_already_known: partAlreadyKnown,
};
