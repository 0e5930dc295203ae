// Small pieces of interface. Users' text only ever goes in as textContent.

export const byId = (id) => document.getElementById(id);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

let fading;
export function notify(message, failed = false) {
  const notice = byId("notice");
  notice.hidden = false;
  notice.classList.toggle("failed", failed);
  notice.firstElementChild.textContent = message;
  clearTimeout(fading);
  if (!failed) fading = setTimeout(() => (notice.hidden = true), 8000);
}
byId("notice").lastElementChild.onclick = () => (byId("notice").hidden = true);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(event.reason.message, true);
});

// Resolves to the value of the button that closed the dialog, or "" on Escape.
export function shown(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

export function ask(question, choices) {
  byId("question-text").textContent = question;
  const buttons = Object.entries(choices).map(([value, text]) => element("button", { value, className: "primary" }, text));
  byId("question").lastElementChild.replaceChildren(element("button", { value: "" }, "Cancel"), ...buttons);
  return shown(byId("question"));
}
