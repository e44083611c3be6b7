// Modal dialogs: one that shows something, and one that asks before a change.

import { button, h, row } from "./dom.js";

function open(title, content, buttons, onclose) {
  const dialog = h("dialog", { "aria-label": title },
    h("h2", {}, title), content, h("p", { class: "problem", role: "alert" }), buttons);
  dialog.addEventListener("close", () => {
    dialog.remove();
    onclose?.();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function popup(title, ...content) {
  const dialog = open(title, content, button("×", () => dialog.close(), { class: "close", "aria-label": "Close" }));
  return dialog;
}

// Asks before a change, and resolves to whether the person agreed. `details` say what will change.
export function confirmed({ title, details, verb, danger = false }) {
  return new Promise((resolve) => {
    // Cancel has the focus, so that a stray Enter changes nothing.
    const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
    const agree = button(verb, () => dialog.close("agreed"), { class: danger ? "danger" : "primary" });
    const dialog = open(title, details, h("footer", {}, row(cancel, agree)), () => resolve(dialog.returnValue === "agreed"));
  });
}
