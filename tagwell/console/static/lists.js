// A list that comes a page at a time, with its total.

import { parameter, remember } from "./address.js";
import { get } from "./api.js";
import { count, empty, fill, h, number, repeat, showError, table } from "./dom.js";

// Resolves to the list's element, which has a `reload` method and the `total`.
//
// name        The parameter of the address that keeps the page number. It is unique within a view.
// path        An endpoint that gives {total, next, items}. Or else `load({offset, limit})` gives them.
// line        Turns an item into a cell for each of the `headings`.
// noun        What one item is called, with `plural` if that does not end in s.
// nothing     What to say when there is no item.
// actions     Given the page, returns controls to stand beside its total.
// poll        A `signal` and `seconds`, for a list that keeps itself up to date.
export async function pagedList({
  name, path, parameters, headings, line, noun, plural, nothing, actions, poll, size = 15, kind = "stacks",
  load = (paging) => get(path, { ...parameters, ...paging }),
}) {
  const element = h("div", { class: "list", tabindex: -1 });
  let pageNumber = Math.max(1, Math.min(1e9, Number.parseInt(parameter(name)) || 1));
  let latest = 0;
  let drawn;

  async function show() {
    const turn = ++latest;
    const page = await load({ offset: (pageNumber - 1) * size, limit: size });
    if (turn !== latest) return;
    const pages = Math.max(1, Math.ceil(page.total / size));
    if (pageNumber > pages) return turnTo(pages);
    if (drawn === JSON.stringify(page)) return;
    drawn = JSON.stringify(page);
    element.total = page.total;
    const hadFocus = element.contains(document.activeElement);
    fill(element, page.total ? [table(headings, page.items.map(line), kind), footer(page, pages)] : empty(nothing));
    if (hadFocus) element.focus({ preventScroll: true });
  }

  function turnTo(wanted) {
    pageNumber = wanted;
    if (element.isConnected) remember({ [name]: wanted > 1 ? wanted : null });
    return show();
  }

  function footer(page, pages) {
    const offset = (pageNumber - 1) * size;
    const turn = (by) => turnTo(Math.max(1, Math.min(pages, pageNumber + by)));
    return pager({ offset, shown: page.items.length, total: page.total, noun, plural, turn }, actions?.(page));
  }

  element.reload = show;
  await show();
  // A poll that fails is tried again, and leaves the list as it was.
  if (poll) repeat(poll.signal, poll.seconds, () => element.matches(":active") || show().catch(() => {}));
  return element;
}

// The line under a list. `turn` is given -1 for the previous page, and 1 for the next.
export function pager({ offset, shown, total, noun, plural, turn }, actions) {
  const isWhole = !offset && shown >= total;
  const range = isWhole ? "" : `${number(offset + 1)}–${number(offset + shown)} of `;
  const step = (text, by, disabled) => h("button", {
    type: "button", disabled, onclick: ({ target }) => turn(by).catch((error) => showError(error, target)),
  }, text);
  return h("div", { class: "pager" },
    h("span", { class: "total" }, range, count(total, noun, plural)),
    actions,
    !isWhole && [step("Previous", -1, !offset), step("Next", 1, offset + shown >= total)]);
}

// One of a list's `actions` that says what the list leaves out or counts.
export const footnote = (text) => h("small", { class: "footnote" }, text);

// A `load` for items that are all at hand.
export const slices = (items) => ({ offset, limit }) =>
  ({ total: items.length, items: items.slice(offset, offset + limit) });
