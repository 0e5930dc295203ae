// Pictures that load only when they come into view, a few at a time, and never stay in memory at full size.
import { form, request } from "./api.js";
import { jpegOf } from "./files.js";
import { html, useEffect, useRef, useState } from "./preact.js";

const lanes = Array.from({ length: 4 }, () => Promise.resolve());

function inTurn(work) {
  lanes.push(lanes.shift().then(work).catch(() => {}));
}

function Picture({ load, identity, ...attributes }) {
  const element = useRef();
  const [src, setSrc] = useState();
  useEffect(() => {
    let [wanted, inView, started, url] = [true, false, false, undefined];
    const watcher = new IntersectionObserver((entries) => {
      inView = entries.at(-1).isIntersecting;
      inTurn(async () => {
        if (!wanted || !inView || started) return;
        started = true;
        const blob = await load().catch(() => null);
        if (wanted) setSrc((url = blob ? URL.createObjectURL(blob) : undefined));
      });
    });
    watcher.observe(element.current);
    return () => {
      wanted = false;
      watcher.disconnect();
      URL.revokeObjectURL(url);
    };
  }, identity);
  return html`<span class="picture" ref=${element}>${src && html`<img src=${src} alt="" ...${attributes} />`}</span>`;
}

// One that the model keeps. With no `id`, it is the label's first.
export function Thumbnail({ label, id, stamp, ...attributes }) {
  const load = async () => (await request("GET", "thumbnails", id ? { label, id } : { label })).blob();
  return html`<${Picture} load=${load} identity=${[label, id, stamp]} ...${attributes} />`;
}

export function Preview({ photo, side = 192, ...attributes }) {
  const load = async () => {
    const fromServer = async () => createImageBitmap(await (await request("POST", "previews", {}, form([photo]))).blob());
    const image = await createImageBitmap(photo.file).catch(fromServer);
    const scale = Math.min(1, side / Math.max(image.width, image.height));
    return jpegOf(image, Math.ceil(scale * image.width), Math.ceil(scale * image.height));
  };
  return html`<${Picture} load=${load} identity=${[photo.file]} ...${attributes} />`;
}
