// Files that are chosen or dropped, each as { key, file, path }.
import { html, useRef, useState } from "./preact.js";
import { newKey } from "./state.js";

const CLUTTER = /(^|\/)(\.|__macosx\/|thumbs\.db$|desktop\.ini$)/i;
// With HEIC left out, an iPhone hands over JPEG.
const PHOTOS_AND_CLIPS = "image/jpeg,image/png,image/webp,image/avif,image/tiff,image/bmp,image/gif,video/*";

const visible = (items) => items.filter(({ path }) => !CLUTTER.test(path.replace(/^[^/]*\//, "")));

export const itemOf = (file, path) => ({ key: newKey(), file, path });
export const isBrick = ({ path }) => /\.brick$/i.test(path);

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Choose({ take, folder, accept = PHOTOS_AND_CLIPS, children, ...attributes }) {
  const input = useRef();
  const chosen = () => {
    const items = [...input.current.files].map((file) => itemOf(file, file.webkitRelativePath || file.name));
    input.current.value = "";
    if (items.length) return take(visible(items));
  };
  return html`
    <button type="button" ...${attributes} onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" multiple hidden onChange=${chosen} ...${folder ? { webkitdirectory: true } : { accept }} />`;
}

export function DropZone({ take, children, ...attributes }) {
  const [over, setOver] = useState(false);
  const drop = async (event) => {
    setOver(false);
    const found = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry();
      const file = item.getAsFile();
      return entry?.isDirectory ? walk(entry) : itemOf(file, file.name);
    });
    if (found.length) await take(visible((await Promise.all(found)).flat()));
  };
  const events = { onDrop: drop, onDragOver: () => setOver(true), onDragLeave: () => setOver(false) };
  return html`<section ...${attributes} ...${take && events} data-over=${over}>${children}</section>`;
}

async function walk(entry) {
  if (entry.isFile) return [itemOf(await new Promise((...ends) => entry.file(...ends)), entry.fullPath.slice(1))];
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const page = await new Promise((...ends) => reader.readEntries(...ends));
    if (!page.length) return found.flat();
    found.push(...(await Promise.all(page.map(walk))));
  }
}

// A drop that misses must not make the browser leave the page for the photo.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
