// Conveniences only: every page works without them.

const all = (selector) => document.querySelectorAll(selector);
const pause = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));

/** An element of another of our pages, or null if that page does not come. */
async function part(url, id) {
  const response = await fetch(url).catch(() => null);
  return response?.ok ? new DOMParser().parseFromString(await response.text(), "text/html").getElementById(id) : null;
}

async function keepFresh(live) {
  while (live?.dataset.refresh) {
    await pause(live.dataset.refresh);
    const fresh = !document.hidden && (await part(location.href, live.id));
    if (fresh && !fresh.isEqualNode(live)) {
      live.replaceWith(fresh);
      live = fresh;
    }
  }
}
keepFresh(document.getElementById("live"));

for (const why of all("[data-evidence]")) {
  const load = async () => {
    const evidence = await part(why.dataset.evidence, "evidence");
    evidence?.removeAttribute("id");
    if (evidence) why.lastElementChild.replaceWith(evidence);
  };
  why.addEventListener("toggle", load, { once: true });
}

/** What a picker offers for the text typed: pairs of a label and a value. */
const choices = {
  events: async (q) => (await items("/api/search", { q, kind: "events" })).map((hit) => [hit.title, hit.event_id]),
  entities: async (name) => (await items("/api/entities", { name })).map((entity) => [entity.name, entity.key]),
};

async function items(url, parameters) {
  const response = await fetch(`${url}?${new URLSearchParams({ ...parameters, limit: 8 })}`);
  return response.ok ? (await response.json()).items : [];
}

for (const input of all("[data-pick]")) {
  input.addEventListener("input", async () => {
    const q = input.value;
    await pause(0.25);
    if (q !== input.value || q.length < 2 || /\b[es][0-9a-f]{15}\b/.test(q)) return;
    const found = (await choices[input.dataset.pick](q)).filter(([, value]) => value !== input.list.dataset.except);
    // A browser shows only the options that hold what was typed, and a hit may be in the other language.
    if (q === input.value) input.list.replaceChildren(...found.map(([label, value]) => new Option(`${label} (${q})`, value)));
  });
}

// A second click would send the form again, and the browser would show only the second answer.
const sent = new WeakSet();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (sent.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  sent.add(form);
  pause(5).then(() => sent.delete(form)); // the reader may have stopped the request
});

// Some browsers bring a page back from memory even if it says not to.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const link of all("[data-back]")) {
  link.addEventListener("click", (event) => {
    if (!document.referrer) return;
    event.preventDefault();
    history.back();
  });
}

if (matchMedia("(max-width: 860px)").matches) for (const filters of all("[data-fold]")) filters.open = false;
