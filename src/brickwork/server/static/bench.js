// What the screens with a large picture have in common.
import { CameraButton } from "./camera.js";
import { Choose } from "./files.js";
import { Icon } from "./icons.js";
import { html } from "./preact.js";
import { isEmpty, state, update } from "./state.js";
import { askPurposeAgain } from "./welcome.js";

export const Invitation = ({ icon = "photo", title, children }) => html`
  <div class="invitation"><${Icon} name=${icon} /><b>${title}</b><span>${children}</span></div>`;

// The ways to bring a picture in. `isNext` marks them as the next step.
export const Sources = ({ take, isNext, folders, startCamera }) => html`
  <div class="buttons sources">
    <${Choose} id="choose-photos" class=${isNext ? "primary" : ""} take=${take}><${Icon} name="photo" />Photos<//>
    ${folders && html`<${Choose} id="choose-folder" folder take=${take}><${Icon} name="folder" />Folder<//>`}
    <${CameraButton} start=${startCamera} />
  </div>`;

// The foot of a teaching panel: on to trying, or while nothing is taught, back to the first screen.
export function Onward({ isNext }) {
  if (state.lessons.length) return null;
  if (isEmpty()) {
    return html`<button type="button" class="link onward" onClick=${askPurposeAgain}>Use this model for something else</button>`;
  }
  return isNext && html`
    <button type="button" class="onward" onClick=${() => update({ tab: "try" })}>Try the model<${Icon} name="next" /></button>`;
}
