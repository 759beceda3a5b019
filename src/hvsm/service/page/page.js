// Everything from the index enters the page through `element`, as text and never as HTML.

const PAGE_SIZE = 10;
const LABELS_SHOWN = 40;
const TERMS_SHOWN = 6;

const $ = (id) => document.getElementById(id);
const alpha = {}; // The weights that the user has changed, by job.
let info;
let view; // What is shown. It is kept in the address, for links and the back button.
let latest = 0; // A reply to an earlier request is dropped.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const button = (className, onclick, ...children) =>
  element("button", { type: "button", className, onclick }, ...children);
const faint = (text, more = "") => element("span", { className: `faint ${more}` }, text);
const number = (score) => (Math.abs(score) >= 10 ? score.toFixed(1) : score.toPrecision(3));
const percent = (share) => `${Math.round(100 * share)}%`;
const job = () => (view.like === null ? "search" : "similar");

async function call(path, body) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The service does not answer.");
  });
  const reply = await response.json();
  if (response.status === 401) askForKey(key);
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function askForKey(refused) {
  $("workspace").hidden = true;
  $("sign-in").hidden = false;
  $("key-problem").textContent = refused ? "That is not the service's key." : "";
  $("key").focus();
}

function show() {
  const given = new URLSearchParams(location.hash.slice(1));
  view = {
    text: given.get("text") ?? "",
    like: given.get("like"),
    labels: given.getAll("labels"),
    where: given.getAll("where"),
  };
  $("query").value = view.text;
  showFilters();
  showSliders();
  find();
}

function go(changes) {
  const address = new URLSearchParams();
  for (const [name, values] of Object.entries({ ...view, ...changes })) {
    for (const value of [values].flat()) if (value) address.append(name, value);
  }
  history.pushState(null, "", `#${address}`);
  show();
}

// Hits

function conditions() {
  const quoted = (label) => {
    const marks = ['""', "''", "“”"].find((pair) => !label.includes(pair[1])) ?? "‘’";
    return marks[0] + label + marks[1];
  };
  const labels = view.labels.length ? [`label in (${view.labels.map(quoted).join(", ")})`] : [];
  return [...labels, ...view.where];
}

function ask(options) {
  const subject = view.like === null ? { text: view.text } : { id: view.like };
  return call(job(), { ...subject, where: conditions(), alpha: alpha[job()], ...options });
}

async function find(offset = 0) {
  const turn = ++latest;
  const isAsked = view.like !== null || view.text.trim() !== "";
  let reply = { hits: [] };
  let problem = "";
  $("more").hidden = true;
  try {
    if (isAsked) reply = await ask({ k: PAGE_SIZE + 1, offset });
  } catch (error) {
    problem = error.message;
  }
  if (turn !== latest) return;
  if (!offset) $("hits").replaceChildren();
  $("hits").append(...reply.hits.slice(0, PAGE_SIZE).map((hit, n) => card(hit, offset + n)));
  $("more").hidden = reply.hits.length <= PAGE_SIZE;
  $("problem").textContent = problem;
  $("status").textContent = problem ? "" : status(isAsked, reply);
}

function status(isAsked, reply) {
  if (!isAsked) return "Type a few words to search the index.";
  if (reply.note) return reply.note;
  if (!$("hits").children.length) return "No document matches.";
  return view.like === null ? "" : `Documents like ${view.like}`;
}

function card(hit, place) {
  const facts = Object.entries(hit.metadata).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const position = [hit.heading, hit.page && `page ${hit.page}`].filter(Boolean).join(", ");
  const whole = element("p", { className: "whole reasons", hidden: true, dir: "auto" });
  const reasons = element("div", { className: "bars reasons", hidden: true });

  // What is costly is fetched when it is opened, by asking again for this one hit.
  function opener(name, panel, options, fill) {
    const opening = button("link", toggle, name);
    opening.ariaExpanded = false;
    async function toggle() {
      try {
        if (!panel.hasChildNodes()) {
          const [again] = (await ask({ k: 1, offset: place, ...options })).hits;
          if (again?.id !== hit.id) throw new Error("The index has changed; search again.");
          panel.replaceChildren(fill(again));
        }
        panel.hidden = !panel.hidden;
        opening.ariaExpanded = !panel.hidden;
      } catch (error) {
        $("problem").textContent = error.message;
      }
    }
    return opening;
  }

  return element(
    "li",
    { className: "card hit" },
    element(
      "div",
      { className: "heading" },
      element("h2", {}, hit.parent ?? hit.id),
      position && faint(position),
      ...hit.labels.map((label) => element("span", { className: "chip" }, label)),
      faint(number(hit.score), "score"),
    ),
    element("p", { className: "snippet", dir: "auto" }, marked(hit.snippet, hit.snippet_highlights)),
    element(
      "div",
      { className: "actions" },
      opener("Why this score?", reasons, { explain: true }, (h) => explained(h.explanation)),
      opener("Whole text", whole, { with_text: true }, (h) => marked(h.text, h.highlights)),
      button("link", () => go({ like: hit.id }), "More like this"),
      faint(facts.slice(0, 5).map((fact) => fact.slice(0, 80)).join(" · ")),
    ),
    reasons,
    whole,
  );
}

function marked(text, spans) {
  const characters = Array.from(text); // Spans count code points, as Python does.
  const parts = document.createDocumentFragment();
  let done = 0;
  for (const [start, end] of spans) {
    if (end <= done) continue;
    parts.append(
      characters.slice(done, start).join(""),
      element("mark", {}, characters.slice(Math.max(start, done), end).join("")),
    );
    done = end;
  }
  parts.append(characters.slice(done).join(""));
  return parts;
}

function explained({ dimensions, terms }) {
  const largest = Math.max(...Object.values(dimensions));
  const rows = document.createDocumentFragment();
  for (const [dimension, score] of Object.entries(dimensions)) {
    const own = terms.filter((term) => term.dimension === dimension);
    const shown = own.slice(0, TERMS_SHOWN).map((term) => `${term.term} ${number(term.score)}`);
    if (own.length > TERMS_SHOWN) shown.push(`${own.length - TERMS_SHOWN} more`);
    rows.append(
      element("span", {}, dimension),
      colored(bar(score / largest), dimension),
      element("span", { className: "amount" }, number(score)),
      faint(shown.join(", "), "terms"),
    );
  }
  return rows;
}

function bar(share) {
  const filled = element("span", {});
  filled.style.width = percent(Math.max(share, 0));
  return element("div", { className: "bar" }, filled);
}

function colored(node, dimension) {
  const hue = 265 + 137.5 * info.dimensions.indexOf(dimension); // The golden angle keeps them apart.
  node.style.setProperty("--color", `oklch(54% 0.14 ${hue})`);
  return node;
}

// Filters and weights

function showFilters() {
  const without = (values, value) => values.filter((other) => other !== value);
  const counts = new Map(Object.entries(info.labels).sort((a, b) => b[1] - a[1]));
  const names = new Set([...[...counts.keys()].slice(0, LABELS_SHOWN), ...view.labels]);
  $("labels").replaceChildren(
    ...[...names].map((label) => {
      const isOn = view.labels.includes(label);
      const labels = isOn ? without(view.labels, label) : [...view.labels, label];
      const count = element("small", {}, (counts.get(label) ?? 0).toLocaleString());
      return Object.assign(button("chip", () => go({ labels }), label, count), { ariaPressed: isOn });
    }),
  );
  $("conditions").replaceChildren(
    ...view.where.map((condition) => {
      const chip = button("chip", () => go({ where: without(view.where, condition) }), `${condition} ×`);
      return Object.assign(chip, { ariaLabel: `Remove ${condition}` });
    }),
  );
}

function showSliders() {
  const name = job();
  const usual = info.alpha[name];
  const max = Math.max(1, Math.ceil(2 * Math.max(...Object.values(usual))));
  $("reset").hidden = !alpha[name];
  $("sliders").replaceChildren(
    ...Object.entries(alpha[name] ?? usual).map(([dimension, weight]) => {
      const output = element("output", {}, weight.toFixed(2));
      const slider = element("input", { type: "range", name: dimension, min: 0, max, step: 0.01 });
      slider.value = weight;
      slider.oninput = () => (output.value = slider.valueAsNumber.toFixed(2));
      slider.onchange = () => {
        alpha[name] = { ...(alpha[name] ?? usual), [dimension]: slider.valueAsNumber };
        $("reset").hidden = false;
        find();
      };
      return colored(element("label", {}, dimension, slider, output), dimension);
    }),
  );
}

// Labelling

async function classify() {
  try {
    const result = await call("classify", { text: $("text").value });
    const confidence = ` ${result.calibrated ? "" : "roughly "}${percent(result.confidence)} confident`;
    const shares = Object.entries(result.scores).sort((a, b) => b[1] - a[1]).slice(0, 4);
    const nearest = result.neighbors.slice(0, 3).map((neighbor) => neighbor.id).join(", ");
    $("verdict").replaceChildren(
      element("p", {}, element("strong", {}, result.labels.join(", ") || "No label"), faint(confidence)),
      element(
        "div",
        { className: "bars" },
        ...shares.flatMap(([label, share]) => [
          element("span", {}, label),
          bar(share),
          element("span", { className: "amount" }, percent(share)),
        ]),
      ),
      faint(nearest && `Nearest: ${nearest}`),
    );
  } catch (error) {
    $("verdict").replaceChildren(element("p", { className: "problem" }, error.message));
  }
}

// Start

async function start() {
  $("sign-in").hidden = true;
  $("workspace").hidden = false;
  try {
    info = await call("info");
  } catch (error) {
    $("problem").textContent = error.message;
    return;
  }
  $("size").textContent = `${info.documents.toLocaleString()} document${info.documents === 1 ? "" : "s"}`;
  $("fields").replaceChildren(...info.fields.map((field) => element("option", { value: `${field}=` })));
  $("labelling").hidden = !Object.keys(info.labels).length;
  show();
}

function onSubmit(id, act) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    if (info || id === "sign-in") act();
  };
}

onSubmit("search", () => go({ text: $("query").value, like: null }));
onSubmit("classify", classify);
onSubmit("filter", () => {
  go({ where: [...new Set([...view.where, $("condition").value.trim()])] });
  $("condition").value = "";
});
onSubmit("sign-in", () => {
  sessionStorage.setItem("key", $("key").value);
  start();
});
$("more").onclick = () => find($("hits").children.length);
$("reset").onclick = () => {
  delete alpha[job()];
  show();
};
addEventListener("popstate", () => info && show());
if (matchMedia("(max-width: 760px)").matches) {
  for (const panel of document.querySelectorAll("aside details")) panel.open = false;
}
start();
