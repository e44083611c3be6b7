// Builds elements. Text only ever becomes text nodes, never markup.

const SVG = new Set(["svg", "polyline", "circle", "line", "text", "title"]);

export function h(tag, attributes, ...children) {
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((x) => x != null && x !== false));
  return element;
}

export const number = (value, digits = 1) =>
  value?.toLocaleString(undefined, { maximumFractionDigits: digits }) ?? "–";
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const soft = (...text) => h("span", { class: "soft" }, text);
export const empty = (...text) => h("p", { class: "empty" }, text);
export const row = (...parts) => h("div", { class: "row" }, parts);
export const chip = (text, kind = "", title) => h("span", { class: `chip ${kind}`, title }, text);

export function when(iso) {
  const moment = new Date(iso);
  const today = moment.toDateString() === new Date().toDateString();
  const text = today ? moment.toLocaleTimeString(undefined, { hour12: false }) : moment.toLocaleDateString();
  return h("time", { datetime: iso }, text);
}

export function link(url, text) {
  const safe = /^https?:\/\//.test(url);
  return safe ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, text || url) : text || url;
}

// A heading that starts with # is of a column of numbers.
export function table(headings, rows, kind = "") {
  const style = (n) => ({ class: headings[n].startsWith("#") && "number" });
  const line = (cells) => h("tr", {}, cells.map((cell, n) => h("td", style(n), cell)));
  const head = h("tr", {}, headings.map((text, n) => h("th", style(n), text.replace("#", ""))));
  const body = h("tbody", {}, rows.map(line));
  return h("div", { class: `scroll ${kind}` }, h("table", {}, h("thead", {}, head), body));
}

export function figures(...items) {
  const one = ([name, value, note]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value, h("small", {}, note)));
  return h("dl", { class: "figures" }, items.map(one));
}

export function sparkline(values) {
  const top = Math.max(1, ...values);
  const points = values.map((value, n) => `${1 + 6 * n},${17 - (16 * value) / top}`).join(" ");
  const attributes = { width: 88, height: 18, role: "img", "aria-label": values.join(", ") };
  return h("svg", attributes, h("polyline", { points }));
}

let fading;
export function notify(text) {
  const notice = fill(document.getElementById("notice"), text);
  clearTimeout(fading);
  fading = setTimeout(() => fill(notice), 5000 + 40 * text.length);
}

// Runs one action at a time, and shows why it failed.
const guarded = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  const [focused, card] = [document.activeElement === control, control.closest("section")];
  control.disabled = true;
  try {
    await action();
  } catch (error) {
    notify(error.message);
  }
  control.disabled = false;
  if (focused && document.activeElement === document.body) (control.isConnected ? control : card)?.focus();
};

export const button = (text, action, attributes) =>
  h("button", { type: "button", onclick: guarded(action), ...attributes }, text);

export const form = (action, submit, ...fields) =>
  h("form", { class: "row", onsubmit: guarded(action) }, fields, h("button", {}, submit));

export const input = (label, attributes) =>
  h("input", { "aria-label": label, placeholder: label, ...attributes });

export const select = (label, values) =>
  h("select", { "aria-label": label }, values.map((value) => h("option", {}, value)));

// A card that loads by itself, so that one failure leaves the others standing.
export function panel(title, load, wide = false) {
  const body = h("div");
  const section = h("section", { class: wide && "wide", tabindex: -1 }, title && h("h2", {}, title), body);
  section.reload = async () => {
    section.setAttribute("aria-busy", "true");
    try {
      fill(body, await load(section.reload));
    } catch (error) {
      fill(body, h("p", { class: "problem" }, error.message));
    }
    section.removeAttribute("aria-busy");
  };
  section.reload();
  return section;
}

export function popup(title, ...content) {
  const close = button("Close", () => dialog.close());
  const attributes = { "aria-label": title, onclose: () => dialog.remove() };
  const dialog = h("dialog", attributes, h("h2", {}, title), content, row(close));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function repeat(signal, seconds, work) {
  const timer = setTimeout(async () => {
    if (!document.hidden) await work();
    if (!signal.aborted) repeat(signal, seconds, work);
  }, 1000 * seconds);
  signal.onabort = () => clearTimeout(timer);
}
