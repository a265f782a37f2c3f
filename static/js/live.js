// Keeps a page that refreshes itself ([data-live]) from getting in its reader's way.
(() => {
  "use strict";
  const isLive = (node) => node.dataset && "live" in node.dataset;
  let isPressed = false;
  document.addEventListener("pointerdown", (event) => (isPressed = event.button === 0), true);
  for (const name of ["pointerup", "pointercancel", "blur"]) window.addEventListener(name, () => (isPressed = false), name !== "blur");
  const isBusy = (node) => isPressed || node.querySelector(":popover-open") || (!getSelection().isCollapsed && node.contains(getSelection().anchorNode));

  // Between a run's deletion and the next page, a refresh would only bring an error.
  let isDeleting = false;
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (event.target.id === "delete-run") isDeleting = true;
    if (isLive(event.target) && (isDeleting || document.hidden || isBusy(event.target))) event.preventDefault();
  });
  document.addEventListener("htmx:afterRequest", (event) => {
    if (event.target.id === "delete-run") isDeleting = event.detail.xhr.status === 204;
  });

  // A copied link has the zoom, which only the browser knows.
  const addZoom = ({ target }) => {
    if (target.matches("#run #copy-link")) target.dataset.copy = target.dataset.copy.split("?")[0] + location.search;
  };
  document.addEventListener("click", addZoom, true);

  // What was unfolded or scrolled stays so. A part is known by its section and its place in it.
  const partsOf = (root) =>
    [...root.querySelectorAll("section[id]")].flatMap((section) =>
      [...section.querySelectorAll("details, .scroll")].map((node, i) => [`${section.id} ${i}`, node]),
    );
  let before = new Map();
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (!isLive(event.target) || event.detail.xhr.status !== 200) return;
    if (isBusy(event.target)) event.preventDefault();
    before = new Map(partsOf(event.target).map(([key, node]) => [key, [node.open, node.scrollLeft, node.scrollTop]]));
  });
  document.addEventListener("htmx:afterSwap", (event) => {
    if (!isLive(event.target)) return;
    for (const [key, node] of partsOf(event.target)) {
      const [open, left, top] = before.get(key) ?? [];
      if (open) node.open = true;
      if (left || top) node.scrollTo(left, top);
    }
  });
})();
