// Keeps unfinished work in the browser, photos too, so that a reload loses none of it.
import { notify } from "./notices.js";
import { onUpdate, state, update } from "./state.js";
import { counted } from "./text.js";

const KEPT = ["setup", "tab", "name", "waiting", "sheets", "asDots", "line", "zones", "plan", "lessons", "pile", "typed"];
const WITH_PHOTOS = ["waiting", "sheets", "plan", "lessons", "pile"];
const MILLISECONDS_TO_ANSWER = 150;
const MOST_BYTES = 1e9; // Of the photos in one value. More would take minutes to copy.

let database;
let writing = 0;
let storedFiles = new Set();
const saved = new Map(); // For each name, the value that was last written, and the files in it.
const unsaved = new Set();

const finished = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

// Each open tab keeps its work in a slot of its own. It takes the one that it had, or else the first that is free.
async function freeSlot() {
  const tabs = new BroadcastChannel(`brickwork ${location.pathname}`);
  const taken = new Set();
  let slot;
  tabs.onmessage = ({ data }) => (data === "who" ? slot !== undefined && tabs.postMessage(slot) : taken.add(data));
  tabs.postMessage("who");
  await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_TO_ANSWER));
  const earlier = Number(sessionStorage.getItem("slot"));
  slot = [earlier, ...Array(taken.size + 1).keys()].find((number) => !taken.has(number));
  sessionStorage.setItem("slot", slot);
  tabs.postMessage(slot);
  return slot;
}

const ownSlot = freeSlot();

async function open() {
  const slot = await ownSlot;
  const request = indexedDB.open(`brickwork ${location.pathname} ${state.model.name}${slot ? ` #${slot}` : ""}`);
  request.onupgradeneeded = () => ["values", "files"].forEach((store) => request.result.createObjectStore(store));
  return finished(request);
}

async function readAll(storeName) {
  const store = database.transaction(storeName).objectStore(storeName);
  const [keys, values] = await Promise.all([finished(store.getAllKeys()), finished(store.getAll())]);
  return new Map(keys.map((key, at) => [key, values[at]]));
}

// A value is stored as JSON, in which a photo has only the key of its file. Each file is then written just once.
function packed(value) {
  const files = new Map();
  const text = JSON.stringify(value, (_, item) => {
    if (!(item?.file instanceof Blob)) return item;
    files.set(item.key, item.file);
    return { ...item, file: "stored" };
  });
  const bytes = [...files.values()].reduce((sum, { size }) => sum + size, 0);
  return bytes > MOST_BYTES ? { value, text: null, files: new Map() } : { value, text, files };
}

async function readBack() {
  const [texts, files] = await Promise.all([readAll("values"), readAll("files")]);
  const lost = new Set();
  const withFile = (_, item) => {
    if (item?.file !== "stored") return item;
    if (!files.has(item.key)) lost.add(item.key);
    return { ...item, file: files.get(item.key) ?? new Blob() };
  };
  storedFiles = new Set(files.keys());
  const work = {};
  for (const [name, text] of texts) if (text) work[name] = JSON.parse(text, withFile);
  if (lost.size) {
    notify(`This browser no longer has ${counted(lost.size, "photo")} of your unfinished work. Add them again.`, { failed: true });
  }
  return work;
}

function save() {
  const changed = KEPT.filter((name) => saved.get(name).value !== state[name]);
  if (!changed.length) return;
  const transaction = database.transaction(["values", "files"], "readwrite");
  for (const name of changed) {
    const entry = packed(state[name]);
    saved.set(name, entry);
    transaction.objectStore("values").put(entry.text, name);
    if (entry.text) unsaved.delete(name);
    else unsaved.add(name);
  }
  if (changed.some((name) => WITH_PHOTOS.includes(name))) saveFiles(transaction.objectStore("files"));
  writing++;
  transaction.oncomplete = () => writing--;
  transaction.onabort = () => {
    writing--;
    storedFiles = new Set(); // The disk may be full. The next change tries them all again.
    for (const name of changed) unsaved.add(name);
  };
  transaction.commit();
}

function saveFiles(store) {
  const wanted = new Map([...saved.values()].flatMap(({ files }) => [...files]));
  for (const key of storedFiles) if (!wanted.has(key)) store.delete(key);
  for (const [key, file] of wanted) if (!storedFiles.has(key)) store.put(file, key);
  storedFiles = new Set(wanted.keys());
}

// Call once the model's name is known. A browser that refuses storage only warns before it leaves.
export async function startKeeping() {
  database = await open().catch(() => null);
  const work = database ? await readBack() : {};
  update({ ...work, ready: true });
  if (!database) return;
  database.onclose = () => (database = null); // The person has cleared the site's data.
  for (const name of KEPT) saved.set(name, packed(state[name]));
  onUpdate(() => database && save());
}

addEventListener("beforeunload", (event) => {
  const atRisk = WITH_PHOTOS.filter((name) => !database || writing || unsaved.has(name));
  if (atRisk.some((name) => Object.keys(state[name] ?? {}).length)) event.preventDefault();
});
