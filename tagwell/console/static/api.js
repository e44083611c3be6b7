// Calls the JSON API.

import { toQuery } from "./address.js";

export const url = (path, parameters = {}) => `/api/${path}?${toQuery(parameters)}`;

// A refusal is thrown as an error that has the `status`.
async function send(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("Tagwell does not answer. Is it still running?");
  });
  if (response.status === 401 && address !== "/login") dispatchEvent(new Event("logged-out"));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `Tagwell failed (${response.status}).` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const request = async (address, options) => (await send(address, options)).json();

export const get = (path, parameters) => request(url(path, parameters));
export const remove = (path, parameters) => request(url(path, parameters), { method: "DELETE" });
export const post = (path, body) =>
  request(`/api/${path}`, { method: "POST", body: JSON.stringify(body) });

export async function all(path, parameters) {
  const items = [];
  for (let offset = 0; offset !== null; ) {
    const page = await get(path, { ...parameters, offset, limit: 1000 });
    items.push(...page.items);
    offset = page.next;
  }
  return items;
}

// Saves a list that needs a POST, which a link can't send.
export async function downloadCsv(path, body) {
  const response = await send(`/api/${path}`, { method: "POST", body: JSON.stringify({ ...body, format: "csv" }) });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${path.replace("/", "-")}.csv` }).click();
  URL.revokeObjectURL(href);
}
