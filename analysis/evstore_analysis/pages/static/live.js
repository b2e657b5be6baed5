// What only the live page does: it fetches panels, follows the stores, and makes charts lead somewhere.

const PULSE_MS = 250;
const RECHECK_MS = 30_000; // A run that is killed changes no file.
const NEAR_PX = 200;
const FIRST_DEBT_MS = 300; // The page has only just loaded.
const BULK_RATE = 20; // Above so many draws a second, nobody follows single attempts.

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function address(path, changes = {}, from = location.search) {
  const asked = new URLSearchParams(from);
  for (const [name, value] of Object.entries(changes)) value === "" ? asked.delete(name) : asked.set(name, value);
  return `${path}?${asked}`;
}

// New content replaces a panel's, and what the reader had opened, picked, typed or scrolled to stays.
async function refresh(panel) {
  const asked = (panel.asked = address("/panel", { panel: panel.dataset.panel }));
  const response = await fetch(asked);
  const text = await response.text();
  if (asked !== panel.asked || (response.ok && text === panel.text)) return;
  const fresh = document.createElement("div");
  fresh.innerHTML = text;
  if (!response.ok) fresh.replaceChildren(fresh.querySelector(".error") ?? text);
  const pairs = (selector) => {
    const news = fresh.querySelectorAll(selector);
    return [...panel.querySelectorAll(selector)].map((old, at) => [old, news[at]]).filter(([, now]) => now);
  };
  const charts = pairs(".chart").filter(([old]) => old.drawn);
  await Promise.all(charts.map(([old, now]) => drawChart(now, old.clientWidth)));
  const isSelecting = !getSelection().isCollapsed && panel.contains(getSelection().anchorNode);
  if (isSelecting || panel.matches(":active") || panel.querySelector("select:focus")) return retire(fresh), "held";
  for (const [old, now] of pairs("details")) now.open = old.open;
  for (const [old, now] of pairs("input:not([type=hidden], [type=checkbox]), select")) {
    if (old.value !== old.defaultValue) now.value = old.value;
  }
  const picked = new Set([...panel.querySelectorAll(":checked")].map((box) => box.value));
  for (const box of fresh.querySelectorAll("[type=checkbox]")) box.checked = picked.has(box.value);
  const scrolls = pairs(".scroll, pre").map(([old, now]) => [now, old.scrollLeft, old.scrollTop]);
  const [active, successor] = pairs("a, input, button, summary, [tabindex]").find(([old]) => old.matches(":focus")) ?? [];
  const sameLink = active?.href && [...fresh.querySelectorAll("a")].find((link) => link.href === active.href);
  retire(panel);
  panel.replaceChildren(...fresh.childNodes);
  panel.text = text;
  panel.removeAttribute("aria-busy");
  for (const [now, left, top] of scrolls) if (left || top) now.scrollTo(left, top);
  (sameLink || successor)?.focus({ preventScroll: true });
  enliven(panel);
  countPicked();
}

const drawRate = () => document.querySelector("[data-rate]")?.dataset.rate;

// While no processor is free, refreshing may take only `share` of the processors' time, after a first `burstMs`.
// `chosen` gives the panels, and is told whether to spare the run.
async function follow(chosen, pulse, share, burstMs) {
  let [seen, refreshedAt, creditAt] = [document.body.dataset.stamp, Date.now(), Date.now()];
  let creditMs = drawRate() > BULK_RATE ? -FIRST_DEBT_MS : burstMs;
  let wasGoing = Boolean(drawRate());
  for (;;) {
    const { stamp, busy, cores, spentMs } = await pulse();
    const rate = drawRate();
    const isBulk = rate > BULK_RATE;
    creditMs = Math.min(creditMs + share * cores * (Date.now() - creditAt), isBulk ? 0 : burstMs);
    creditAt = Date.now();
    const isDue = stamp !== seen || (rate && Date.now() > refreshedAt + RECHECK_MS) || (wasGoing && !rate);
    if (!isDue || (busy && creditMs < 0 && (rate || !wasGoing))) continue;
    [seen, wasGoing] = [stamp, Boolean(rate)];
    const began = Date.now();
    const ends = await Promise.allSettled(chosen(isBulk || (busy && Boolean(rate))).map(refresh));
    if (ends.some((end) => end.value === "held" || end.reason)) seen = null;
    refreshedAt = Date.now();
    // Even on a free processor, a refresh takes some of the run's memory bandwidth.
    if (isBulk || !burstMs) await pause((isBulk ? 4 : 2) * (refreshedAt - began));
    const after = await pulse(); // Its `busy` saw the refresh itself, and is not used.
    if (busy) creditMs -= after.spentMs - spentMs;
  }
}

function isNear(panel) {
  const { top, bottom } = panel.getBoundingClientRect();
  return top < innerHeight + NEAR_PX && bottom > -NEAR_PX;
}

async function load(panel) {
  while ((await refresh(panel).catch(() => null)) === "held") await pause(PULSE_MS);
  if (location.hash === `#${panel.id}`) panel.scrollIntoView();
}

// A panel that was passed over is loaded when the reader comes to it.
const approaching = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      approaching.unobserve(target);
      load(target);
    }
  },
  { rootMargin: `${NEAR_PX}px` },
);

// The audit of a long run takes seconds, and so it is always passed over while it is out of sight.
function worthLoading(panels, isSparing) {
  const far = panels.filter((panel) => (isSparing || "dear" in panel.dataset) && panel.offsetParent && !isNear(panel));
  far.forEach((panel) => approaching.observe(panel));
  return panels.filter((panel) => !far.includes(panel));
}

// One question to the server serves every follower. A hidden tab asks nothing.
function pulses() {
  const status = document.querySelector("#pulse");
  const usual = status.textContent;
  let next;
  const ask = async () => {
    for (let wait = PULSE_MS * (drawRate() > BULK_RATE ? 4 : 1); ; wait = 3000) {
      do await pause(wait);
      while (document.hidden);
      const response = await fetch(address("/pulse")).catch(() => null);
      const text = response?.ok ? usual : "evstore ui has stopped, so this page no longer changes.";
      if (status.textContent !== text) status.textContent = text;
      if (response?.ok) return response.json();
    }
  };
  return () => (next ??= ask().finally(() => (next = null)));
}

function countPicked() {
  const button = document.querySelector("#picked button");
  const count = document.querySelectorAll("[form=picked]:checked").length;
  if (button) button.textContent = count ? `Compare ${count} picked` : "Compare all";
}

function linkChart(holder) {
  if (!holder.dataset.candidate || holder.linked === holder.drawn) return;
  const { view } = (holder.linked = holder.drawn);
  view.addEventListener("click", (event, item) => {
    if (item?.datum?.outcome) location.assign(`${holder.dataset.candidate}&id=${item.datum.id}`);
  });
  if (!holder.spec.includes('"name": "stretch"')) return;
  holder.onpointerup = () => {
    const [first, last] = view.signal("stretch").id ?? [];
    if (last > first + 1) location.assign(address("/run", { first: Math.max(0, Math.floor(first)), last: Math.ceil(last) }));
  };
}
document.addEventListener("pointerover", ({ target }) => {
  const holder = target.closest?.(".chart");
  if (holder?.drawn) linkChart(holder);
});

document.addEventListener("input", ({ target }) => {
  countPicked();
  if (!target.matches("[data-filters]")) return;
  history.replaceState(null, "", address("/", { words: target.value, skip: "" }));
  document.querySelector("#picked [name=words]").value = target.value;
  refresh(document.querySelector("[data-panel]"));
});
document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit();
});
addEventListener("pageshow", countPicked);

addEventListener("DOMContentLoaded", async () => {
  const panels = [...document.querySelectorAll("[data-panel]")];
  if (!document.body.dataset.stamp) {
    for (const panel of panels) await load(panel);
    return;
  }
  const pulse = pulses();
  const quick = panels.filter((panel) => "quick" in panel.dataset);
  const points = panels.filter((panel) => panel.id === "points");
  follow((isSparing) => (isSparing ? quick : [...quick, ...points]), pulse, 0.025, 3000);
  const late = panels.filter((panel) => panel.ariaBusy);
  for (const panel of late.filter((panel) => panel.id !== "findings")) await load(panel);
  await Promise.all(worthLoading(late.filter((panel) => panel.id === "findings"), drawRate() > BULK_RATE).map(load));
  const slow = panels.filter((panel) => !quick.includes(panel));
  follow((isSparing) => worthLoading(slow, isSparing), pulse, 0.008, 0);
});
