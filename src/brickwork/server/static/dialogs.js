// Modal dialogs: one that any screen can fill, and the question.
import { inPixels, percent } from "./boxes.js";
import { Framed, Preview, bitmapOf } from "./pictures.js";
import { html, useLayoutEffect, useRef, useState } from "./preact.js";

// Open for as long as it is drawn. The focus then goes back to where it was.
export function Dialog({ id, name, close, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    const before = document.activeElement;
    element.showModal();
    return () => {
      element.onclose = null;
      element.close();
      setTimeout(() => {
        if (document.activeElement === document.body) (before.isConnected ? before : document.querySelector("main")).focus();
      });
    };
  }, []);
  // Escape closes it, and the browser does not always let a page prevent that.
  useLayoutEffect(() => void (dialog.current.onclose = close));
  return html`<dialog id=${id} ref=${dialog} aria-label=${name}>${children}</dialog>`;
}

const NUDGES = { ArrowLeft: [-0.02, 0], ArrowRight: [0.02, 0], ArrowUp: [0, -0.02], ArrowDown: [0, 0.02] };

// A photo on which one place can be marked. `point` is given it, in the photo's pixels.
function Pointing({ photo, point }) {
  const [place, setPlace] = useState(null);
  const size = useRef();
  useLayoutEffect(() => void bitmapOf(photo).then(({ width, height }) => (size.current = [width - 1, height - 1])), []);
  const mark = (shares) => {
    setPlace(shares);
    point(inPixels(shares, size.current));
  };
  const press = ({ clientX, clientY, currentTarget }) => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    mark([(clientX - left) / width, (clientY - top) / height]);
  };
  const nudge = ({ key }) => NUDGES[key] && mark((place ?? [0.5, 0.5]).map((share, at) => Math.min(1, Math.max(0, share + NUDGES[key][at]))));
  return html`
    <div class="stage dark">
      <${Framed} photo=${photo} alt=${photo.path}>
        <div id="pointing" class="boxes editing" tabindex="0" aria-label="Mark the place with the arrow keys" onPointerDown=${press} onKeyDown=${nudge}>
          ${place && html`<span class="pin" style=${{ left: percent(place[0]), top: percent(place[1]) }}></span>`}
        </div>
      <//>
    </div>`;
}

export function Question({ title, choices, answer, lines = [], cancel = "Cancel", danger, photo, point, field }) {
  const submit = (event) => {
    event.preventDefault();
    answer(field ? event.target.elements.typed.value.trim() : event.submitter.value);
  };
  const styleOf = (key, at) => (key === danger ? "danger" : at === 0 ? "primary" : "");
  return html`
    <${Dialog} id="question" name=${title} close=${() => answer("")}>
      <h2>${title}</h2>
      <form class="stack" onSubmit=${submit}>
        ${photo && (point ? html`<${Pointing} photo=${photo} point=${point} />` : html`<${Preview} photo=${photo} side=${600} class="whole" />`)}
        ${lines.length > 0 && html`<ul class="lines">${lines.map((line) => html`<li>${line}</li>`)}</ul>`}
        ${field && html`
          <label class="field">${field.label}<${NameInput} name="typed" list="suggestions" required autofocus defaultValue=${field.value}
            onFocus=${({ target }) => target.value === field.value && target.select()} /></label>
          <datalist id="suggestions">${field.suggestions.map((text) => html`<option value=${text} />`)}</datalist>`}
        <div class="buttons end">
          <button type="button" autofocus=${!field} onClick=${() => answer("")}>${cancel}</button>
          ${Object.entries(choices).map(([key, words], at) => html`<button class=${styleOf(key, at)} value=${key}>${words}</button>`)}
        </div>
      </form>
    <//>`;
}

// A box for a label's name, which suggests the labels that there are.
export const NameInput = (attributes) => html`
  <input list="known" dir="auto" autocomplete="off" maxlength="1000" pattern=".*\\S.*" ...${attributes} />`;
