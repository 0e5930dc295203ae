// Pictures that load only when they come into view, a few at a time, and never stay in memory at full size.
import { form, request } from "./api.js";
import { html, useEffect, useRef, useState } from "./preact.js";
import { state } from "./state.js";

const lanes = Array.from({ length: 4 }, () => Promise.resolve());

function inTurn(work) {
  lanes.push(lanes.shift().then(work).catch(() => {}));
}

export function bytesFromBase64(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
}

export const jpegFromBase64 = (text) => new Blob([bytesFromBase64(text)], { type: "image/jpeg" });

export function jpegOf(source, width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#808080"; // What the server lays under transparency.
  pen.fillRect(0, 0, width, height);
  pen.drawImage(source, 0, 0, width, height);
  source.close?.();
  // `toBlob` waits until the browser is idle, which can take a second for each picture.
  return jpegFromBase64(canvas.toDataURL("image/jpeg", 0.95).split(",")[1]);
}

// Upright. The server reads the formats that the browser cannot.
export function bitmapOf(photo) {
  const fromServer = async () => createImageBitmap(await (await request("POST", "previews", {}, form([photo]))).blob());
  return createImageBitmap(photo.file).catch(fromServer);
}

async function scaledDown(photo, side) {
  const image = await bitmapOf(photo);
  const scale = Math.min(1, side / Math.max(image.width, image.height));
  return jpegOf(image, Math.ceil(scale * image.width), Math.ceil(scale * image.height));
}

// The address of what `load` gives, once `element` is in view. It is null if there is no picture.
function usePicture(element, load, identity) {
  const [src, setSrc] = useState();
  const retries = !src && state.offline;
  useEffect(() => () => URL.revokeObjectURL(src), [src]);
  useEffect(() => {
    let isWanted = true;
    let isInView = false;
    let hasStarted = false;
    const watcher = new IntersectionObserver((entries) => {
      isInView = entries.at(-1).isIntersecting;
      inTurn(async () => {
        if (!isWanted || !isInView || hasStarted) return;
        hasStarted = true;
        const blob = await load().catch(() => null);
        if (isWanted) setSrc(blob && URL.createObjectURL(blob));
      });
    });
    watcher.observe(element.current);
    return () => {
      isWanted = false;
      watcher.disconnect();
    };
  }, [...identity, retries]);
  return src;
}

// Its children show where there is no picture.
function Picture({ load, identity, class: style = "", children, ...attributes }) {
  const element = useRef();
  const src = usePicture(element, load, identity);
  return html`
    <span class="picture ${style}" ref=${element}>
      ${src ? html`<img src=${src} alt="" draggable=${false} ...${attributes} />` : src === null && children}
    </span>`;
}

// One that the model keeps. With no `id`, it is the label's first. A new `stamp` fetches it again.
export function Thumbnail({ label, id, stamp, ...attributes }) {
  const load = async () => (await request("GET", "thumbnails", id ? { label, id } : { label })).blob();
  return html`<${Picture} load=${load} identity=${[label, id, stamp]} ...${attributes} />`;
}

export const Preview = ({ photo, side = 320, ...attributes }) => html`
  <${Picture} load=${() => scaledDown(photo, side)} identity=${[photo.key]} ...${attributes}>Cannot be shown<//>`;

// A photo as large as the stage allows. Its children lie exactly over it. Give it the photo's key.
export function Framed({ photo, alt, side = 1600, children }) {
  const element = useRef();
  const [ratio, setRatio] = useState();
  const src = usePicture(element, () => scaledDown(photo, side), [photo.key]);
  const measure = ({ target }) => setRatio(target.naturalWidth / target.naturalHeight);
  return html`
    ${src && html`<img key="backdrop" class="backdrop" src=${src} alt="" draggable=${false} />`}
    <div key="frame" class="frame" ref=${element} style=${{ "--ratio": String(ratio ?? 1) }}>
      ${src && html`<img src=${src} alt=${alt} draggable=${false} hidden=${!ratio} onLoad=${measure} />`}
      ${src === null && html`<p class="absent">This file cannot be shown.</p>`}
      ${ratio && children}
    </div>`;
}
