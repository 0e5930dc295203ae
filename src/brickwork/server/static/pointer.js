// A press acts on what the person saw when it began, and acts once.
import { keepStill, update } from "./state.js";

const CLICK_FOLLOWS_WITHIN = 300; // Milliseconds. A finger's click comes a little after it lifts.
const DRAWS_WHILE_PRESSED = "[data-drags], select, input:not([type=checkbox], [type=radio])";

let isPressed = false;
let release;
let firstClickWasOnButton = false;

function moveAgain(milliseconds) {
  isPressed = false;
  clearTimeout(release);
  release = setTimeout(() => {
    keepStill(false);
    update();
  }, milliseconds);
}

function press(event) {
  if (event.button !== 0 || event.target.closest(DRAWS_WHILE_PRESSED)) return;
  clearTimeout(release);
  isPressed = true;
  keepStill(true);
}

function click(event) {
  keepStill(false); // What the click itself changes is drawn at once.
  moveAgain(0);
  // The first click of two may have put something else under the second.
  if (event.detail > 1 && firstClickWasOnButton) ignore(event);
  if (event.detail === 1) firstClickWasOnButton = Boolean(event.target.closest("button:not([data-repeats])"));
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

const before = (type, handle) => addEventListener(type, handle, { capture: true });

before("pointerdown", press);
before("click", click);
before("pointerup", () => moveAgain(CLICK_FOLLOWS_WITHIN));
before("pointercancel", () => moveAgain(0));
before("pointermove", (event) => isPressed && !event.buttons && moveAgain(0)); // It was let go outside the window.
before("keydown", (event) => event.key === "Enter" && event.repeat && ignore(event));
