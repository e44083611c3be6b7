// Addresses of the form `#view/part/part?name=value`, and links to the things that have one.

import { h } from "./dom.js";

export function address(view, parts = [], parameters = {}) {
  const query = String(toQuery(parameters));
  return `#${[view, ...parts.map(encodeURIComponent)].join("/")}${query && `?${query}`}`;
}

// An array gives its name once for each value, and a null is left out.
export function toQuery(parameters) {
  return new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().filter((x) => x != null).map((x) => [name, x])));
}

export function currentAddress() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const [view, ...parts] = path.split("/");
  return { view: view || "live", parts: parts.map(decodePart), parameters: new URLSearchParams(query) };
}

function decodePart(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const parameter = (name) => currentAddress().parameters.get(name);

// Writes a view's state into its address, without drawing it again or adding a step to Back.
export function remember(changes) {
  const { view, parts, parameters } = currentAddress();
  const kept = Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)]));
  history.replaceState(history.state, "", address(view, parts, { ...kept, ...changes }));
}

export const go = (view, parts, parameters) => location.assign(address(view, parts, parameters));
export const redraw = () => dispatchEvent(new Event("redraw"));

const linkTo = (view) => (id, text, attributes) => h("a", { href: address(view, [id]), ...attributes }, text || id);
export const personLink = linkTo("person");
export const accountLink = linkTo("account");
export const topicLink = linkTo("topic");
export const entityLink = linkTo("entity");
export const segmentLink = linkTo("segment");
export const recordLink = (stream, key, text, attributes) =>
  h("a", { href: address("record", [stream, key]), ...attributes }, text || key);
