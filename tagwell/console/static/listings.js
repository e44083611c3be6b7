// The lists that several views show. Each takes the options of `pagedList`.

import { accountLink, entityLink, personLink, recordLink, topicLink } from "./address.js";
import { get, url } from "./api.js";
import { shareBar } from "./charts.js";
import { chip, count, day, empty, fill, h, number, soft, sparkline, when } from "./dom.js";
import { footnote, pagedList } from "./lists.js";
import { labelChip } from "./tags.js";

const MAX_NEAREST_PAGES = 100;
const SHOWN_TOPICS = 3;
const NAME_FIELD = /^(first|given|last|family|full|sur)?[-_ ]?name$/i;
const ADDRESS_FIELD = /e[-_ ]?mail/i;

export const pageLink = (x) => recordLink("pages", x.url, x.title, { class: "clamp", dir: "auto" });
export const topicChip = (topic) => labelChip({ name: "topics" }, topic);
export const labelChips = (stream, tags, kind) =>
  Object.entries(tags).flatMap(([name, labels]) => labels.map((label) => labelChip({ name, stream }, label, kind)));
const named = (ids, names) => ids.map((id, n) => ({ id, name: names[n] }));

const contactValues = ({ contact }, pattern) =>
  Object.entries(contact).filter(([field]) => pattern.test(field)).map(([, value]) => value);
const addressOf = (person) => contactValues(person, ADDRESS_FIELD)[0];

// The name by which a person is best known. An id that Tagwell made up is cut short.
export function personName(person) {
  const isLast = (field) => /^(last|family|sur)/i.test(field);
  const fields = Object.keys(person.contact).filter((field) => NAME_FIELD.test(field));
  const name = fields.toSorted((a, b) => isLast(a) - isLast(b)).map((field) => person.contact[field]).join(" ");
  const id = person.person.length > 24 ? `${person.person.slice(0, 14)}…` : person.person;
  return name || addressOf(person) || person.user_id || id;
}

export function personCells(x) {
  const name = personName(x);
  const tags = Object.fromEntries(Object.entries(x.tags).map(([task, ids]) => [task, named(ids, x.tag_names[task])]));
  return {
    who: [
      personLink(x.person, name), " ",
      !x.marketing && chip("No marketing", "warn"),
      addressOf(x) !== name && addressOf(x) && h("div", { class: "soft" }, addressOf(x)),
    ],
    role: labelChips("registrations", tags, "entity"),
    seen: when(x.last_seen),
  };
}

export function peopleList(options) {
  function line(x) {
    const { who, role, seen } = personCells(x);
    const topics = named(x.topics, x.topic_names).slice(0, SHOWN_TOPICS).map(topicChip);
    return [who, x.account && accountLink(x.account, x.account_name), role, topics, seen];
  }
  const headings = ["Person", "Account", "Role", "Interests", "Last seen"];
  return pagedList({ name: "people", headings, line, noun: "person", plural: "people", size: 10, ...options });
}

export const pageList = (options) => pagedList({
  name: "pages", noun: "page", size: 10, headings: ["Page", "Site", "Published"],
  line: (x) => [pageLink(x), soft(URL.canParse(x.url) && new URL(x.url).host), h("time", {}, day(x.published))],
  ...options,
});

// Pages in the order of their similarity, of which the server finds only so many.
export const nearestPages = (options) => pageList({
  actions: ({ total }) => total >= MAX_NEAREST_PAGES && footnote("Only the nearest are listed."), ...options,
});

export const topicList = (options) => pagedList({
  name: "topics", noun: "topic", size: 10, headings: ["Topic", "#Pages", "#Reads", "15 weeks"],
  line: (x) => [topicLink(x.id, x.name), number(x.pages), number(x.reads.reduce((a, b) => a + b)), sparkline(x.reads)],
  kind: "", ...options,
});

export const entityList = (options) => pagedList({
  name: "entities", noun: "entity", plural: "entities", size: 10, headings: ["Entity", "#Pages", "15 weeks"],
  line: (x) => [entityLink(x), number(x.pages), sparkline(x.published)],
  kind: "", ...options,
});

// A person's or an account's interests. `of` is `topics` or `entities`.
export async function interestList(path, parameters, of) {
  const { items: [strongest] } = await get(path, { ...parameters, of, limit: 1 });
  const [noun, linkTo] = of === "topics" ? ["topic", (x) => topicLink(x.id, x.name)] : ["entity", entityLink];
  return pagedList({
    name: of, path, parameters: { ...parameters, of }, noun, plural: of, size: 8, kind: "shares",
    headings: ["Name", "", "#Score"],
    line: (x) => [linkTo(x), shareBar(x.score / (strongest?.score || 1)), x.score.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 })],
    nothing: `No page that was read has ${of === "topics" ? "a topic" : "an entity"}.`,
  });
}

export const accountList = (where) => pagedList({
  name: "accounts", path: "accounts", parameters: { where }, noun: "account", size: 10,
  headings: ["Account", "#People", "Interests"],
  line: (x) => [
    accountLink(x.account, x.name),
    number(x.people),
    named(x.topics.map((topic) => topic.id), x.topic_names).slice(0, SHOWN_TOPICS).map(topicChip),
  ],
  actions: () => [
    h("a", { class: "button", href: url("accounts", { where, format: "csv" }) }, "Export accounts"),
    footnote("An account's people include those who refuse marketing."),
  ],
  nothing: "None. A person gets an account from a form with a company or a work e-mail.",
});

// A surge has only its pages' URLs, so their titles are looked up once it is opened.
function evidence(surge, open) {
  const pages = h("div", { class: "reads" }, surge.pages.map((url) => pageLink({ url })));
  async function titled(url) {
    const { items } = await get("titles/search", { text: url, limit: 1 }).catch(() => ({ items: [] }));
    return pageLink(items.find((x) => x.url === url) ?? { url });
  }
  const ontoggle = async ({ target }) => target.open && fill(pages, await Promise.all(surge.pages.map(titled)));
  return h("details", { open, ontoggle },
    h("summary", {}, `${count(surge.reads, "read")} by ${count(surge.people, "person", "people")}`),
    empty(`${number(surge.expected)} expected, and ${number(surge.reads_before)} in the 12 weeks before.`),
    empty("The most read pages:"),
    pages);
}

// The surges of one account, or of all.
export function surgeList(account) {
  const cells = (x) => [accountLink(x.account.id, x.account.name), topicLink(x.topic, x.topic_name), evidence(x, Boolean(account))];
  const first = account ? 1 : 0;
  return pagedList({
    name: "surges", path: "surges", parameters: { account }, noun: "surge", size: 10,
    headings: ["Account", "Topic", "Evidence"].slice(first),
    line: (x) => cells(x).slice(first),
    nothing: "None now. A surge is several people of an account reading much more about a topic in 3 weeks than in the 12 before.",
  });
}
