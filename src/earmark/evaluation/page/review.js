const data = JSON.parse(document.getElementById("data").textContent);
const labels = new Map(data.labels.map(([filename, scene]) => [filename, data.scenes[scene]]));
const one = (selector, within = document) => within.querySelector(selector);
const CARDS_AT_ONCE = 20;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Decisions are kept by file name, so they outlast this page. They are read afresh for each
// change, as another tab may have made some.
const KEY = `earmark-review/${data.key}`;
const readDecisions = () => new Map(JSON.parse(localStorage.getItem(KEY) ?? "[]"));
const appliedDecisions = Map.groupBy(
  data.applied.map(([filename, previous, scene, decidedAt]) => ({ filename, previous, scene, decidedAt })),
  ({ filename }) => filename,
);

function isApplied(filename, { decidedAt }) {
  return Boolean(decidedAt) && (appliedDecisions.get(filename) ?? []).some((row) => row.decidedAt === decidedAt);
}

// A decision is pending until the corpus records it, or the label that it replaces changes.
function isPending(filename, entry) {
  return labels.has(filename) && entry.previous === labels.get(filename) && !isApplied(filename, entry);
}

const listPendingDecisions = () => [...readDecisions()].filter(([filename, entry]) => isPending(filename, entry));

function decide(card, decision, scene) {
  const decisions = readDecisions();
  const { filename } = data.clips[card.dataset.clip];
  const previous = labels.get(filename);
  if (decision === "relabel" && scene === previous) decision = "keep";
  if (decision) decisions.set(filename, { decision, scene, previous, decidedAt: new Date().toISOString() });
  else decisions.delete(filename);
  localStorage.setItem(KEY, JSON.stringify([...decisions]));
  showDecisions();
}

function describeDecision(filename, entry) {
  if (entry && isPending(filename, entry)) {
    return { keep: "Kept", drop: "Dropped", relabel: `Now ${entry.scene}` }[entry.decision];
  }
  if (entry && !isApplied(filename, entry) && entry.scene !== labels.get(filename)) {
    return `Earlier decision: ${entry.scene ?? entry.decision}. Decide again`;
  }
  const applied = appliedDecisions.get(filename)?.at(-1);
  if (!applied) return "";
  return applied.previous === applied.scene ? "Kept in an earlier review" : `Was ${applied.previous}`;
}

function showDecisions() {
  const decisions = readDecisions();
  for (const card of document.querySelectorAll("article")) {
    const { filename } = data.clips[card.dataset.clip];
    const entry = decisions.get(filename);
    card.dataset.decision = entry && isPending(filename, entry) ? entry.decision : "";
    one("output", card).textContent = describeDecision(filename, entry);
  }
  const count = listPendingDecisions().length;
  const textContent = `Download ${count} decision${count === 1 ? "" : "s"}`;
  Object.assign(one("#download"), { textContent, disabled: !count });
}

function download() {
  // The apostrophe keeps a spreadsheet from running a cell.
  const cell = (text) => `"${text.replace(/^[=+\-@']/, "'$&").replaceAll('"', '""')}"`;
  const rows = listPendingDecisions().map(([filename, { decision, scene, previous, decidedAt }]) =>
    [filename, decision === "relabel" ? scene : previous, decision, previous, decidedAt].map(cell));
  const text = ["filename,scene_label,decision,previous_label,decided_at", ...rows, ""].join("\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  make("a", { href, download: "decisions.csv" }).click();
}

function cardOf(number) {
  const clip = data.clips[number], card = one("article", one("template").content).cloneNode(true);
  card.dataset.clip = number;
  one("img", card).src = `clips/${data.stems[number]}.jpg`;
  one("img", card).onerror = ({ target }) => (target.alt = "A later review has replaced this page. Reload it.");
  one("audio", card).src = `clips/${data.stems[number]}.flac`;
  one("h3", card).textContent = `Labelled ${labels.get(clip.filename)}`;
  const origin = new Set([clip.filename, clip.location, clip.device].filter(Boolean));
  one(".origin", card).textContent = [...origin].join(" · ");
  for (const [index, probability] of clip.heard) {
    const scene = data.scenes[index], percent = `${Math.round(100 * probability)}%`;
    const onclick = () => decide(card, "relabel", scene);
    const style = `--share: ${percent}`, title = "Give it this label";
    one(".heard", card).append(make("button", { onclick, style, title }, scene, make("span", {}, percent)));
  }
  const select = one("select", card);
  select.append(make("option", { hidden: true }, "Relabel…"), ...data.scenes.map((s) => make("option", {}, s)));
  // A closed list changes with every key, so the keyboard's choice waits for Enter.
  let isTyping = false;
  const choose = () => {
    if (select.selectedIndex) decide(card, "relabel", data.scenes[select.selectedIndex - 1]);
    select.selectedIndex = 0;
    card.focus();
  };
  select.onpointerdown = () => (isTyping = false);
  select.onchange = () => isTyping || choose();
  select.onkeydown = (event) => {
    isTyping = event.key !== "Enter";
    if (event.key === "Escape") select.selectedIndex = 0;
    if (["Enter", "Escape"].includes(event.key) && !select.matches(":open")) {
      event.preventDefault();
      choose();
    }
  };
  for (const button of card.querySelectorAll("button[data-decision]")) {
    button.onclick = () => decide(card, button.dataset.decision);
  }
  return card;
}

// Players are slow to make, so cards are added as the end of the list comes near.
let waiting = [];
const watcher = new IntersectionObserver((ends) => ends.some((end) => end.isIntersecting) && addCards(), {
  rootMargin: "1000px",
});

function addCards() {
  watcher.disconnect();
  one("#clips").append(...waiting.splice(0, CARDS_AT_ONCE).map(cardOf));
  if (waiting.length) watcher.observe(one("#clips").lastChild);
  showDecisions();
}

function opener(button, title, { clips, count }) {
  button.onclick = () => {
    one("[aria-current]")?.removeAttribute("aria-current");
    button.setAttribute("aria-current", "true");
    const part = clips.length < count ? `the ${clips.length} most doubtful of ` : "";
    one("#list h2").textContent = `${title}: ${part}${count} clip${count === 1 ? "" : "s"}`;
    one("#clips").replaceChildren();
    waiting = [...clips];
    addCards();
    one("#list").scrollIntoView();
    one("article")?.focus({ preventScroll: true });
  };
  return button;
}

function drawConfusion() {
  const { scenes } = data, table = one("#confusion"), totals = scenes.map(() => 0);
  table.style = `--cell: ${Math.max(1.05, Math.min(2.4, 20 / scenes.length))}rem`;
  const numbers = scenes.map((title, n) => make("th", { title }, n + 1));
  table.createTHead().append(make("tr", {}, make("th"), ...numbers));
  const rows = scenes.map((title, n) =>
    make("tr", {}, make("th", { title }, `${title} ${n + 1}`), ...scenes.map(() => make("td"))));
  for (const { at, count } of data.cells) totals[at[0]] += count;
  for (const cell of data.cells) {
    const [label, heard] = cell.at, title = `${scenes[label]}, heard as ${scenes[heard]}`;
    const style = `--share: ${12 + 48 * Math.sqrt(cell.count / totals[label])}%`;
    const text = cell.count < 1000 ? cell.count : `${Math.round(cell.count / 1000)}k`;
    const button = make("button", { title, style, className: label === heard ? "right" : "" }, text);
    rows[label].cells[heard + 1].append(opener(button, title, cell));
  }
  table.createTBody().append(...rows);
}

function listGroups(kind) {
  one(`#${kind}`).hidden = !data[kind].length;
  for (const group of data[kind]) {
    const score = make("span", {}, `${group.wrong} of ${group.count} wrong`);
    const button = make("button", { className: "choice" }, group.name, score);
    one(`#${kind}`).append(opener(button, group.name, group));
  }
}

function onKey(event) {
  const card = event.target.closest("article") ?? (event.target === document.body && one("article"));
  const isNative = event.target.matches("select") || (event.key === " " && event.target.matches("button, audio"));
  if (!card || isNative || event.ctrlKey || event.metaKey || event.altKey) return;
  const player = one("audio", card), { heard } = data.clips[card.dataset.clip];
  const next = () => card.nextElementSibling?.focus();
  const settle = (...decision) => () => (decide(card, ...decision), next());
  const action = {
    arrowdown: next,
    arrowup: () => card.previousElementSibling?.focus(),
    " ": () => (player.paused ? player.play() : player.pause()),
    k: settle("keep"),
    d: settle("drop"),
    u: () => decide(card),
    r: () => one("select", card).focus(),
    ...Object.fromEntries(heard.map(([scene], n) => [n + 1, settle("relabel", data.scenes[scene])])),
  }[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
}

one("h1").textContent = document.title = data.title;
one("#score").textContent = data.score;
one("#download").onclick = download;
document.onkeydown = onKey;
window.onstorage = showDecisions;
document.addEventListener("play", ({ target }) => {
  for (const player of document.querySelectorAll("audio")) if (player !== target) player.pause();
}, true);
drawConfusion();
listGroups("locations");
listGroups("devices");
opener(one("#suspects"), "Suspect labels", { clips: data.suspects, count: data.count }).click();
