// Pictures that wait for their boxes. A sheet is { photo, boxes, asked }, and the first is on the stage.
import { rowsFor } from "./api.js";
import { boxesIn } from "./boxes.js";
import { itemOf } from "./files.js";
import { settleAll } from "./labelling.js";
import { teach } from "./lessons.js";
import { ask } from "./notices.js";
import { bitmapOf, jpegOf } from "./pictures.js";
import { state, update } from "./state.js";
import { plain } from "./wording.js";

export const sheetOf = (photo) => state.sheets.find((sheet) => sheet.photo.key === photo.key);
export const dropSheet = (photo) => update({ sheets: state.sheets.filter((sheet) => sheet.photo.key !== photo.key) });
export const showFirst = (sheet) => update({ sheets: [sheet, ...state.sheets.filter(({ photo }) => photo.key !== sheet.photo.key)] });
export const addSheets = (photos) => update({ sheets: [...state.sheets, ...photos.map((photo) => ({ photo, boxes: [], asked: false }))] });

export function revise(photo, changes) {
  update({ sheets: state.sheets.map((sheet) => (sheet.photo.key === photo.key ? { ...sheet, ...changes } : sheet)) });
}

// The model's own boxes are a start, but never take the place of the person's.
export async function proposeBoxes(photo) {
  try {
    const [answer] = await rowsFor("find", {}, [photo]);
    if (answer.error) throw new Error(`${photo.path}: ${plain(answer)}`);
    if (sheetOf(photo)?.asked === false) revise(photo, { boxes: boxesIn(answer) });
  } finally {
    revise(photo, { asked: true });
  }
}

// The photo to send, and its size. Browsers and the server turn only a JPEG alike, so others go as they are shown.
async function asShown(photo) {
  const image = await bitmapOf(photo);
  const size = [image.width, image.height];
  const sent = photo.file.type === "image/jpeg" ? photo : itemOf(jpegOf(image, ...size), photo.path);
  image.close();
  return { sent, size };
}

function confirmEmpty() {
  const lines = ["All of it is then taught as background. Anything in it that should be found needs a box first."];
  return ask("Is there nothing to find in this picture?", { empty: "Teach it as empty" }, { lines });
}

export async function teachSheet(sheet) {
  if (!sheet.boxes.length && !(await confirmEmpty())) return;
  const labelOf = await settleAll(sheet.boxes.map(({ label }) => label));
  if (!labelOf) return;
  const { sent, size } = await asShown(sheet.photo);
  if (!sheetOf(sheet.photo)) return; // A second press, while the first was under way.
  const inPixels = (edges) => edges.map((share, at) => Math.round(share * size[at % 2]));
  const boxes = sheet.boxes.map(({ edges, label }) => ({ box: inPixels(edges), label: labelOf.get(label) }));
  const taught = teach([{ boxes, photos: [sent] }], { giveBack: () => showFirst(sheet) });
  dropSheet(sheet.photo);
  await taught;
}
