// Downloads are fetched by the page, so that it can say when one fails, and is never replaced by an error page.
(() => {
  "use strict";
  if (!window.htmx) return;
  const underWay = new WeakSet();

  function fileName(reply, otherwise) {
    const disposition = reply.headers.get("Content-Disposition") ?? "";
    const [, encoded] = disposition.match(/filename\*=utf-8''([^;]+)/i) ?? [];
    const [, plain] = disposition.match(/filename="?([^"]+)/) ?? [];
    return encoded ? decodeURIComponent(encoded) : (plain ?? otherwise);
  }

  function save(content, name) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(content);
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  // Returns the problem, if there was one.
  async function fetchAndSave(href, name) {
    try {
      const reply = await fetch(href, { headers: { "HX-Request": "true" } });
      if (!reply.ok || reply.redirected) return notices.problemOf({ status: reply.status, responseText: await reply.text() });
      save(await reply.blob(), name || fileName(reply, "download"));
      return null;
    } catch {
      return notices.problemOf({ status: 0 });
    }
  }

  async function download(control, href, fields) {
    if (underWay.has(control)) return;
    underWay.add(control);
    [control, ...fields].forEach(notices.unmark);
    const slow = setTimeout(() => notices.show("download", "Fetching the file…"), 700);
    const problem = await fetchAndSave(href, control.download);
    clearTimeout(slow);
    notices.hide("download");
    underWay.delete(control);
    if (!problem) return;
    const field = fields.find((other) => problem.field && other.name === problem.field);
    notices.mark(field ?? control, `Nothing was downloaded. ${problem.text}`, { needsSignIn: problem.needsSignIn });
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("main a[download]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    download(link, link.href, []);
  });

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!("download" in form.dataset)) return;
    event.preventDefault();
    download(form.querySelector("button"), `${form.action}?${new URLSearchParams(new FormData(form))}`, [...form.elements]);
  });
})();
