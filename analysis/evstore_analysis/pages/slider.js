for (const lineage of document.querySelectorAll(".lineage")) {
  const slider = lineage.querySelector("input");
  const steps = lineage.querySelectorAll(".step");
  const show = () => {
    steps.forEach((step, place) => (step.hidden = place !== slider.valueAsNumber));
    slider.setAttribute("aria-valuetext", steps[slider.valueAsNumber].querySelector("b").textContent);
  };
  slider.addEventListener("input", show);
  show();
}
