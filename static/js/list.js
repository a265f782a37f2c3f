// Ticks in the list of reports. They outlast a search, a tag's link and a new page, and two of them can be compared.
(() => {
  "use strict";
  let picked = new Set();
  const boxes = () => [...document.querySelectorAll('[name="pick"]')];

  function show() {
    const button = document.getElementById("compare-picked");
    if (!button) return;
    for (const box of boxes()) box.checked = picked.has(box.value);
    button.disabled = picked.size !== 2;
    const hidden = picked.size - boxes().filter((box) => box.checked).length;
    const clear = document.getElementById("clear-picked");
    clear.hidden = hidden === 0;
    clear.textContent = `Untick ${hidden} not listed here`;
  }

  const remember = (ids) => sessionStorage.setItem("picked", JSON.stringify([...ids]));

  function read() {
    for (const box of boxes()) {
      if (box.checked) picked.add(box.value);
      else picked.delete(box.value);
    }
    show();
    remember(picked);
  }

  document.addEventListener("change", ({ target }) => target.name === "pick" && read());
  // On loading, and after Back, which restores the ticks of its own page.
  addEventListener("pageshow", () => {
    if (!document.getElementById("picked")) return;
    const restored = boxes().filter((box) => box.checked).map((box) => box.value);
    picked = new Set([...JSON.parse(sessionStorage.getItem("picked") ?? "[]"), ...restored]);
    show();
  });
  document.addEventListener("page:updated", show);

  document.addEventListener("click", ({ target }) => {
    if (target.id !== "clear-picked") return;
    picked.clear();
    read();
  });

  document.addEventListener("submit", (event) => {
    if (event.target.getAttribute("id") !== "picked") return;
    event.preventDefault();
    remember([]); // the next two start afresh
    location.assign(`${event.target.action}?${new URLSearchParams([...picked].map((id) => ["pick", id]))}`);
  });
})();
