// The wall of labels.
import { addBricks } from "./bricks.js";
import { Choose, DropZone } from "./files.js";
import { Thumbnail } from "./pictures.js";
import { html } from "./preact.js";
import { canChange, counted, folded, state, update } from "./state.js";

const PAGE = 120;

export function Wall() {
  const { labels, most, model } = state;
  const words = folded(state.search).split(/\s+/).filter(Boolean);
  const matches = words.length ? labels.filter(({ label }) => words.every((word) => folded(label).includes(word))) : labels;
  const more = () => {
    update({ most: most + PAGE });
    document.querySelectorAll("#wall button")[most].focus();
  };
  return html`
    <${DropZone} id="wall-section" aria-labelledby="wall-title" take=${canChange() && addBricks}>
      <div class="buttons">
        <h2 id="wall-title">${counted(labels.length, "label")}</h2>
        <input id="search" type="search" aria-label="Search the labels" placeholder="Search" hidden=${!labels.length}
          value=${state.search} onInput=${(event) => update({ search: event.target.value, most: PAGE })} />
        ${canChange() && html`<${Choose} id="choose-bricks" accept=".brick" take=${addBricks}>Add someone's brick<//>`}
      </div>
      <p id="matches" class="quiet" role="status">${words.length > 0 && `${matches.length.toLocaleString("en")} of ${counted(labels.length, "label")} found.`}</p>
      <ul id="wall">
        ${matches.slice(0, most).map(({ label, examples }) => html`
          <li key=${label}>
            <button title=${label} onClick=${() => update({ opened: label })}>
              ${model.thumbnails && html`<${Thumbnail} label=${label} stamp=${examples} />`}
              <span><span class="name">${label}</span><small>${counted(examples, "photo")}</small></span>
            </button>
          </li>`)}
      </ul>
      ${matches.length > most && html`<button id="more" onClick=${more}>Show more (${(matches.length - most).toLocaleString("en")} left)</button>`}
    <//>`;
}
