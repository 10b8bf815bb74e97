// Pointing at a layer or a kernel lights all that concerns it. A click keeps it lit.
const linked = [...document.querySelectorAll("[data-k]")].map((element) => ({
  element,
  kernels: element.dataset.k.split(" "),
  isLayer: element.classList.contains("layer"),
}));
let kept = null;
let shown = null;

function light(source) {
  document.body.classList.toggle("kept", kept !== null);
  if (source === shown) return;
  shown = source;
  const chosen = new Set(source?.dataset.k.split(" "));
  const fromLayer = source?.classList.contains("layer");
  for (const { element, kernels, isLayer } of linked) {
    const lit = fromLayer && isLayer ? element === source : kernels.some((kernel) => chosen.has(kernel));
    element.classList.toggle("lit", lit);
  }
}

const sourceOf = (event) => event.target.closest("[data-k]:not(.link)");
document.addEventListener("mouseover", (event) => light(kept ?? sourceOf(event)));
document.addEventListener("click", (event) => {
  if (event.target.closest("a, summary")) return;
  kept = sourceOf(event) === kept ? null : sourceOf(event);
  light(kept ?? sourceOf(event));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") light((kept = null));
});
