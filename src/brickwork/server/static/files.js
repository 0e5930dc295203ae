// Files that are chosen or dropped, each as { file, folders }, with the folders that it lay in.

import { byId } from "./ui.js";

const CLUTTER = /^(\.|__macosx$|thumbs\.db$|desktop\.ini$)/i;
const wanted = ({ file, folders }) => ![...folders.slice(1), file.name].some((name) => CLUTTER.test(name));

export function onChoose(buttonId, inputId, take) {
  const input = byId(inputId);
  byId(buttonId).onclick = () => input.click();
  input.onchange = () => {
    const items = [...input.files].map((file) => ({ file, folders: file.webkitRelativePath.split("/").slice(0, -1) }));
    input.value = "";
    if (items.length) take(items.filter(wanted));
  };
}

export function onDrop(id, take) {
  const zone = byId(id);
  zone.ondragover = () => zone.classList.add("dragged-over");
  zone.ondragleave = () => zone.classList.remove("dragged-over");
  zone.ondrop = async (event) => {
    zone.classList.remove("dragged-over");
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = dropped.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? walk(entry, []) : { file: item.getAsFile(), folders: [] };
    });
    if (found.length) take((await Promise.all(found)).flat().filter(wanted));
  };
}

// A drop that misses must not make the browser leave the page for the photo.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

async function walk(entry, folders) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), folders }];
  const reader = entry.createReader();
  const found = [];
  for (let page; (page = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(page.map((child) => walk(child, [...folders, entry.name])))));
  }
  return found.flat();
}
