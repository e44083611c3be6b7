// Sends this site's page views, and the forms marked data-tagwell, to the collector that served it.
(() => {
  if (window.tagwell || navigator.globalPrivacyControl) return;
  const collector = document.currentScript.src;
  // Each field that is sent, with the names that it may have, in lower case and without separators.
  const FIELDS = {
    job_title: /^(jobtitle|jobrole|position)$/,
    country: /^country(name|code)?$/,
    company: /^(company|organi[sz]ation|employer)(name)?$/,
    attendee_type: /^attendeetype$/,
    message: /^message$/,
    email: /^(work|business|company|contact)?e?mail(address)?$/,
    marketing_consent: /^((marketing|newsletter|email)(consent|optin)|(consent|optin)marketing|optin)$/,
    marketing_opt_out: /^((marketing|newsletter|email)?optout|optoutmarketing|unsubscribed?|donot(email|contact))$/,
    analytics_consent: /^(analytics(consent|optin)|consentanalytics)$/,
  };
  // The collector writes the names in `audience.contact_fields` here.
  const CONTACT_FIELDS = [];
  const PURPOSES = ["analytics", "marketing"];
  const plain = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const newId = () =>
    [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("");

  let visitor = newId();
  try {
    visitor = localStorage.tagwell ||= visitor;
  } catch {
    // Storage is blocked, so the visitor and their choices last for this page.
  }

  // The choices are read each time, since the visitor may have changed them in another tab.
  let unsaved = {};
  function choices() {
    try {
      return { ...JSON.parse(localStorage.tagwellConsent || "{}"), ...unsaved };
    } catch {
      return unsaved;
    }
  }

  // An opt-in is sent once, when it is made, so that it can't undo a later withdrawal elsewhere.
  async function send(path, call, changed = {}) {
    const refusals = Object.entries(choices()).filter(([, allowed]) => !allowed);
    const context = { consent: { ...Object.fromEntries(refusals), ...changed } };
    const identity = { writeKey: location.host, anonymousId: visitor, messageId: newId() };
    const event = { ...call, ...identity, context, timestamp: new Date() };
    for (const pause of [2, 10, 60, 0]) {
      const body = JSON.stringify({ ...event, sentAt: new Date() });
      const options = { method: "POST", body, keepalive: true, credentials: "omit" };
      const answer = await fetch(new URL(path, collector), options).catch(() => null);
      if (answer && answer.status !== 429 && answer.status < 500) return;
      await new Promise((done) => setTimeout(done, 1000 * pause));
    }
  }

  // Stores the purposes that are true or false, and returns those that have changed.
  function remember(given) {
    const changed = {};
    for (const purpose of PURPOSES) {
      const allowed = given?.[purpose];
      if (typeof allowed === "boolean" && allowed !== choices()[purpose]) changed[purpose] = allowed;
    }
    if (!Object.keys(changed).length) return changed;
    unsaved = { ...choices(), ...changed };
    try {
      localStorage.tagwellConsent = JSON.stringify(unsaved);
      unsaved = {};
    } catch {
      // As above.
    }
    return changed;
  }

  async function consent(given) {
    const changed = remember(given);
    if (Object.keys(changed).length) await send("v1/i", {}, changed);
  }

  let seen;
  function view(changed) {
    // A hash route is a page of its own, and an anchor is not.
    const url = location.href.replace(/#(?![!/]).*/, "");
    if (url !== seen) send("v1/p", { properties: { url: (seen = url) } }, changed);
  }

  const isBlank = (value) => value === undefined || value === null || String(value).trim() === "";

  async function register(traits) {
    const given = Object.entries(traits || {}).filter(([, value]) => !isBlank(value));
    if (given.some(([name]) => name !== "form")) {
      await send("v1/i", { traits: Object.fromEntries(given) });
    }
  }

  // A framework may nest a name, as in user[email], or start it with "your", as in your-email.
  function fieldOf(name) {
    const bare = plain(name.replace(/^(user|contact|lead|fields|form_fields)\[(.*)\]$/, "$2"));
    const known = Object.keys(FIELDS).find((field) => FIELDS[field].test(bare.replace(/^your/, "")));
    return known || CONTACT_FIELDS.find((field) => plain(field) === bare.replace(/^your/, ""));
  }

  addEventListener("submit", ({ target }) => {
    const form = target.getAttribute("data-tagwell");
    if (form === null) return;
    const traits = {};
    for (const [name, value] of new FormData(target)) {
      const field = fieldOf(name);
      if (field && typeof value === "string" && !isBlank(value)) traits[field] ??= value;
    }
    // A ticked box is a yes, whatever its value. One that is left empty says nothing.
    for (const box of target.querySelectorAll("input[type=checkbox]:checked")) {
      const field = fieldOf(box.name);
      if (/_(consent|opt_out)$/.test(field)) traits[field] = true;
    }
    for (const purpose of PURPOSES) {
      if (traits[`${purpose}_consent`] === true && choices()[purpose] === false) {
        remember({ [purpose]: true });
      }
    }
    register({ ...traits, form });
  }, true);

  const REPLACE_DELAY = 500;
  let replacing;
  const { pushState, replaceState } = history;
  history.pushState = function (...given) {
    pushState.apply(this, given);
    view();
  };
  // A search box may replace the URL at each keystroke, so only the one that stays is a view.
  history.replaceState = function (...given) {
    replaceState.apply(this, given);
    clearTimeout(replacing);
    replacing = setTimeout(view, REPLACE_DELAY);
  };
  addEventListener("popstate", () => view());
  addEventListener("hashchange", () => view());
  window.tagwell = { visitor, register, consent };
  view(remember(window.tagwellConsent));
})();
