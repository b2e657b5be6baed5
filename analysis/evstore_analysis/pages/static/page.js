// What the report and the live page share: charts, the lineage's slider, and a drawing's zoom.

const PANEL_PX = 270;
const ERRORS_ONLY = 1;

async function drawChart(holder, width = holder.clientWidth) {
  holder.spec ??= holder.firstElementChild.textContent;
  holder.drawnWidth = width;
  // Legends are laid out for a narrow chart, and spread over a wider one.
  const widened = (key, value) =>
    key === "legend" && value?.columns ? { ...value, columns: Math.max(1, Math.floor((value.columns * width) / 340)) } : value;
  const spec = { ...JSON.parse(holder.spec, widened), background: null };
  if (spec.concat) {
    const rows = Math.ceil(spec.concat.length / Math.max(1, Math.floor(width / PANEL_PX)));
    spec.columns = Math.ceil(spec.concat.length / rows);
    for (const panel of spec.concat) panel.width = Math.min(width / spec.columns, 480) - 100;
  } else {
    spec.width = width;
  }
  spec.title.limit = width - 20;
  // `ast` interprets expressions, since the content policy forbids compiling them.
  const canvas = document.createElement("div");
  const drawn = await vegaEmbed(canvas, spec, { renderer: "svg", actions: false, ast: true, logLevel: ERRORS_ONLY });
  holder.drawn?.finalize();
  holder.drawn = drawn;
  holder.replaceChildren(canvas);
}

// A chart is drawn when it comes near the window, and again when its width changes.
const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.clientWidth && target.clientWidth !== target.drawnWidth) drawChart(target);
  }
});
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => resized.observe(target)),
  { rootMargin: "400px" },
);

function showStep(lineage) {
  const slider = lineage.querySelector("input");
  const steps = lineage.querySelectorAll(".step");
  steps.forEach((step, place) => (step.hidden = place !== slider.valueAsNumber));
  slider.setAttribute("aria-valuetext", steps[slider.valueAsNumber].querySelector("p").textContent);
}

function zoom(viewer) {
  const view = viewer.querySelector(".window");
  const x = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  const y = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
  view.firstElementChild.style.width = `${100 * 2 ** viewer.querySelector("[type=range]").valueAsNumber}%`;
  view.scrollTo(x * view.scrollWidth - view.clientWidth / 2, y * view.scrollHeight - view.clientHeight / 2);
}

function enliven(part) {
  part.querySelectorAll(".chart").forEach((holder) => nearing.observe(holder));
  part.querySelectorAll(".lineage").forEach(showStep);
}

function retire(part) {
  for (const holder of part.querySelectorAll(".chart")) {
    nearing.unobserve(holder);
    resized.unobserve(holder);
    holder.drawn?.finalize();
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.closest(".lineage")) showStep(target.closest(".lineage"));
  if (target.closest(".viewer")) zoom(target.closest(".viewer"));
});
document.addEventListener("pointermove", ({ target, buttons, pointerType, movementX, movementY }) => {
  if (buttons && pointerType === "mouse") target.closest?.(".window")?.scrollBy(-movementX, -movementY);
});
addEventListener("DOMContentLoaded", () => {
  enliven(document);
  // The rest are drawn one by one while the reader reads, so that they are there for printing.
  const rest = [...document.querySelectorAll(".chart")];
  const next = () => rest.length && (resized.observe(rest.shift()), setTimeout(next, 150));
  if (location.protocol === "file:") setTimeout(next, 500);
});
// A browser may put a slider back where it was after the page has loaded.
addEventListener("pageshow", () => setTimeout(() => document.querySelectorAll(".lineage").forEach(showStep)));
