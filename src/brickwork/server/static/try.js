// Classifying a photo or the webcam's view, and correcting the answer.

import { form, json } from "./api.js";
import { camera } from "./camera.js";
import { onChoose, onDrop } from "./files.js";
import { teach } from "./teach.js";
import { byId, element } from "./ui.js";
import { hasLabels, refresh } from "./wall.js";

let answered; // The photo that the bars are about.
let latest = 0;

async function classify(file) {
  const turn = ++latest;
  if (!hasLabels()) await refresh();
  if (!hasLabels()) throw new Error("There are no labels yet. Teach one first.");
  const [answer] = await json("POST", "predict", { top: 4 }, form([file]));
  if (turn !== latest) return;
  answered = file;
  byId("answer").hidden = false;
  byId("answer").classList.toggle("unknown", answer.unknown);
  const verdict = answer.unknown ? "Unknown: this is far from every label" : answer.label;
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict;
  byId("bars").replaceChildren(...answer.top.map(bar));
}

function bar({ label, probability }) {
  const share = `${Math.round(100 * probability)}%`;
  const filled = element("div", { className: "bar", title: label }, element("span", { className: "name" }, label), share);
  filled.style.setProperty("--share", share);
  const button = { className: "changes", ariaLabel: `Teach as ${label}`, onclick: () => correct(label) };
  return element("li", {}, filled, element("button", button, "It's this"));
}

async function correct(label) {
  const file = answered;
  await teach(new Map([[label, [file]]]));
  if (!webcam.isOn() && file === answered) await classify(file);
}

async function take(items) {
  if (!items.length) throw new Error("There is no photo in that. Choose another.");
  await webcam.turn(false);
  const preview = byId("preview");
  URL.revokeObjectURL(preview.src);
  Object.assign(preview, { src: URL.createObjectURL(items[0].file), hidden: false, onerror: () => (preview.hidden = true) });
  byId("try-hint").hidden = byId("answer").hidden = true;
  await classify(items[0].file);
}

const webcam = camera("try-video", "try-camera", async (on) => {
  byId("preview").hidden = byId("answer").hidden = true;
  byId("try-hint").hidden = on;
  latest++;
  try {
    while (on && webcam.isOn()) {
      // The bars hold still while someone reaches for one of their buttons.
      const reaching = byId("bars").matches(":focus-within") || (matchMedia("(hover)").matches && byId("bars").matches(":hover"));
      if (!reaching && !document.hidden) await classify(await webcam.snapshot());
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  } catch (error) {
    await webcam.turn(false);
    throw error;
  }
});

byId("bars").onclick = () => webcam.isOn() && byId("try-camera").focus();
byId("correct").onsubmit = async (event) => {
  event.preventDefault();
  const label = byId("correction").value.trim();
  event.target.reset();
  if (label) await correct(label);
};
onChoose("choose-query", "query-input", take);
onDrop("try", take);
