// What only the live page does: it fetches panels, follows the stores, and makes charts lead somewhere.

const PULSE_MS = 250;
const RECHECK_MS = 10_000; // A run that is killed changes no file.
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

// While no processor is free, refreshing may take only `share` of the time, after a first `burstMs`.
async function follow(panels, pulse, share, burstMs) {
  let [seen, refreshedAt, creditAt, creditMs] = [document.body.dataset.stamp, Date.now(), Date.now(), burstMs];
  let wasGoing = false;
  for (;;) {
    const { stamp, busy } = await pulse();
    const rate = document.querySelector("[data-rate]")?.dataset.rate;
    creditMs = Math.min(creditMs + share * (Date.now() - creditAt), rate > BULK_RATE ? 0 : burstMs);
    creditAt = Date.now();
    const isDue = stamp !== seen || (rate && Date.now() > refreshedAt + RECHECK_MS) || (wasGoing && !rate);
    if (!isDue || (busy && creditMs < 0 && (rate || !wasGoing))) continue;
    [seen, wasGoing] = [stamp, Boolean(rate)];
    const began = Date.now();
    const ends = await Promise.allSettled(panels.map(refresh));
    if (ends.some((end) => end.value === "held" || end.reason)) seen = null;
    refreshedAt = Date.now();
    if (busy) creditMs -= refreshedAt - began;
    if (!burstMs) await pause(2 * (refreshedAt - began));
    await pulse(); // This one saw the refresh itself keep the processors busy.
  }
}

// One question to the server serves every follower. A hidden tab asks nothing.
function pulses() {
  const status = document.querySelector("#pulse");
  const usual = status.textContent;
  let next;
  const ask = async () => {
    for (let wait = PULSE_MS; ; wait = 3000) {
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
  if (!panels.length) return;
  const pulse = pulses();
  follow(panels.filter((panel) => "quick" in panel.dataset), pulse, 0.03, 3000);
  // The audit takes longest, and the server answers about a run one question at a time.
  const late = panels.filter((panel) => panel.ariaBusy).sort((a, b) => (a.id === "findings") - (b.id === "findings"));
  for (const panel of late) {
    while ((await refresh(panel).catch(() => null)) === "held") await pause(PULSE_MS);
    if (location.hash === `#${panel.id}`) panel.scrollIntoView();
  }
  follow(panels.filter((panel) => !("quick" in panel.dataset)), pulse, 0.02, 0);
});
