// Settling which label a typed name means, so that no label is made by a slip of case or accent.
import { ask } from "./notices.js";
import { answerLabels } from "./state.js";
import { folded } from "./text.js";

const RESERVED = ["(background)", "(unknown)"];

// Resolves to "" if the person thinks better of it. `others` are the names that the same lesson will make.
export async function settle(typed, others = []) {
  const name = typed.trim().normalize("NFC");
  if (RESERVED.includes(name)) throw new Error(`The model keeps the name ${name} for itself. Choose another.`);
  const labels = answerLabels();
  const known = [...labels, ...others];
  const twin = known.includes(name) ? undefined : known.find((label) => folded(label) === folded(name));
  if (!twin) return name;
  const title = labels.includes(twin) ? `There is already a label ${twin}.` : `Are ${twin} and ${name} the same?`;
  const choice = await ask(title, { twin: `Use ${twin}`, name: `Make a new label ${name}` });
  return { twin, name }[choice] ?? "";
}

// A Map from each typed name to its label, or null if the person thinks better of it.
export async function settleAll(names) {
  const labelOf = new Map();
  for (const name of new Set(names)) {
    const label = await settle(name, [...labelOf.values()]);
    if (!label) return null;
    labelOf.set(name, label);
  }
  return labelOf;
}
