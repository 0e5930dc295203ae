// Files that are chosen or dropped, each as { file, path }.
import { html, useRef, useState } from "./preact.js";

const CLUTTER = /(^|\/)(\.|__macosx\/|thumbs\.db$|desktop\.ini$)/i;
const PHOTO = /\.(jpe?g|jfif|png|webp|avif|hei[cf]|tiff?|bmp|gif|mpo|p[bgp]m|jp2)$/i;
// With HEIC left out, an iPhone hands over JPEG.
export const PHOTO_TYPES = "image/jpeg,image/png,image/webp,image/avif,image/tiff,image/bmp,image/gif";

const visible = (items) => items.filter(({ path }) => !CLUTTER.test(path.replace(/^[^/]*\//, "")));
const isPhoto = ({ file }) => PHOTO.test(file.name) || file.type.startsWith("image/") || !file.name.includes(".");

export const isBrick = ({ file }) => /\.brick$/i.test(file.name);

// The photos, and a line for each file that is not one.
export async function photosAmong(items) {
  const photos = [];
  for (const item of items.filter(isPhoto)) photos.push(/\.hei[cf]$/i.test(item.file.name) ? await asJpeg(item) : item);
  return [photos, items.filter((item) => !isPhoto(item)).map(({ path }) => `${path}: it is not a photo.`)];
}

async function asJpeg(item) {
  const file = await createImageBitmap(item.file).then((image) => jpegOf(image, image.width, image.height), () => item.file);
  return { ...item, file };
}

export function jpegOf(source, width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#808080"; // What the server lays under transparency.
  pen.fillRect(0, 0, width, height);
  pen.drawImage(source, 0, 0, width, height);
  source.close?.();
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
}

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Choose({ id, take, folder, accept = PHOTO_TYPES, children }) {
  const input = useRef();
  const chosen = () => {
    const items = [...input.current.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    input.current.value = "";
    if (items.length) return take(visible(items));
  };
  return html`
    <button id=${id} onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" multiple hidden onChange=${chosen} ...${folder ? { webkitdirectory: true } : { accept }} />`;
}

export function DropZone({ take, children, ...attributes }) {
  const [over, setOver] = useState(false);
  const drop = async (event) => {
    setOver(false);
    const found = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? walk(entry) : { file, path: file.name };
    });
    if (found.length) await take(visible((await Promise.all(found)).flat()));
  };
  const events = { onDrop: drop, onDragOver: () => setOver(true), onDragLeave: () => setOver(false) };
  return html`<section ...${attributes} ...${take && events} data-over=${over}>${children}</section>`;
}

async function walk(entry) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  for (let page; (page = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(page.map(walk))));
  }
  return found.flat();
}

// A drop that misses must not make the browser leave the page for the photo.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
