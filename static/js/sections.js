// Marks the section that is being read in the bar of sections, and keeps its link in sight.
(() => {
  "use strict";
  let frame;

  function mark() {
    const bar = document.getElementById("section-bar");
    if (!bar) return;
    const links = [...bar.querySelectorAll("a")];
    const topOf = (link) => document.getElementById(link.hash.slice(1))?.getBoundingClientRect().top ?? Infinity;
    const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    const begun = links.filter((link) => topOf(link) < (isAtEnd ? innerHeight : innerHeight / 4));
    // Sections side by side, and those at the page's end, cannot be told apart by their place. The one that was asked for goes first.
    const lastTop = begun.length ? topOf(begun.at(-1)) : Infinity;
    const candidates = begun.filter((link) => topOf(link) === lastTop || (isAtEnd && topOf(link) >= 0));
    const current = candidates.find((link) => link.hash === location.hash) ?? candidates[0] ?? links[0];
    if (current.ariaCurrent) return;
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
    bar.scrollLeft = current.offsetLeft - (bar.clientWidth - current.offsetWidth) / 2;
  }

  function markSoon() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(mark);
  }

  for (const name of ["scroll", "resize", "hashchange"]) addEventListener(name, markSoon, { passive: true });
  document.addEventListener("page:updated", mark);
  markSoon();
})();
