// Calls the JSON API.

import { toQuery } from "./address.js";

export const url = (path, parameters = {}) => `/api/${path}?${toQuery(parameters)}`;

// A refusal is thrown as an error that has the `status`.
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("Tagwell does not answer. Is it still running?");
  });
  if (response.status === 401 && address !== "/login") dispatchEvent(new Event("logged-out"));
  const answer = await response.json().catch(() => ({ error: `Tagwell failed (${response.status}).` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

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
