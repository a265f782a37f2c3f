// Sends a dropped or picked bundle. A folder, or several files, go as one tar; several archives are a report each.
// It has its own XMLHttpRequest, for the progress of sending.
(() => {
  "use strict";
  const form = document.getElementById("upload");
  if (!form) return;
  const [name, tags, status, bar, done, error, cancel, again] = ["name", "tags", "status", "progress", "done", "error", "cancel", "again"].map((id) =>
    document.getElementById(`upload-${id}`));
  const ARCHIVE = /^[^/]*\.(tar(\.\w+)?|tgz|zip)$/i;
  const BULKY = new RegExp(form.dataset.bulky, "i");
  const LITTER = new RegExp(form.dataset.litter);

  async function filesUnder(entry) {
    const path = entry.fullPath.slice(1);
    if (LITTER.test(path)) return [];
    if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
    const reader = entry.createReader();
    const found = [];
    for (;;) {
      const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (batch.length === 0) return found.flat();
      found.push(...(await Promise.all(batch.map(filesUnder))));
    }
  }

  function size(bytes) {
    const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
    return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
  }

  function stop() {
    form.classList.remove("busy");
    for (const picker of form.querySelectorAll("[type=file]")) picker.value = "";
    notices.unmark(error);
    again.hidden = true;
  }

  function fail(text, needsSignIn) {
    stop();
    notices.mark(error, text, { needsSignIn });
  }

  const linkTo = (href, textContent) => Object.assign(document.createElement("a"), { href, textContent });
  const pageOf = (report) => `/r/${report.id}${report.uploaded_before ? "?again=1" : ""}`;

  // Says what became of several archives. Two can be compared, even before they are read.
  function listReports(reports) {
    const links = reports.map((report) => linkTo(pageOf(report), report.name + (report.uploaded_before ? " (uploaded before)" : "")));
    done.replaceChildren("Each archive is a report: ", ...links.flatMap((link, at) => [link, at + 1 < links.length ? ", " : ". "]));
    if (reports.length === 2 && reports[0].id !== reports[1].id) {
      done.append(linkTo(`/compare/picked?pick=${reports[1].id}&pick=${reports[0].id}`, "Compare the two"));
    }
    done.hidden = false;
    update.refresh();
  }

  // Sends bundles, each { body, fileName, remark }, one after another. reports are the answers so far.
  function post(bundles, reports = []) {
    const { body, fileName, remark = "" } = bundles[reports.length];
    const request = new XMLHttpRequest();
    const show = (sent) => {
      bar.value = sent / Math.max(1, body.size);
      status.textContent = `Sending ${fileName}: ${size(sent)} of ${size(body.size)}. ${remark}`;
    };
    const refused = () => {
      const problem = notices.problemOf(request);
      const cause = request.status === 0 ? "The connection broke, or a file changed meanwhile." : problem.text;
      fail(`${fileName} was not uploaded. ${cause}`, problem.needsSignIn);
      again.hidden = Boolean(problem.isFinal);
      again.onclick = () => post(bundles, reports);
    };
    const title = name.value.trim() && bundles.length > 1 ? `${name.value} (${fileName})` : name.value;
    request.open("POST", `/api/v1/reports?${new URLSearchParams({ filename: fileName, name: title, tag: tags.value })}`);
    request.setRequestHeader("HX-Request", "true"); // for an error in words that suit a browser
    request.upload.onprogress = (event) => show(event.loaded);
    request.onabort = stop;
    request.onerror = refused;
    request.onload = () => {
      const isOurs = request.status < 300 && request.getResponseHeader("Content-Type") === "application/json";
      if (!isOurs) return refused();
      stop();
      const sent = [...reports, JSON.parse(request.responseText)];
      if (bundles.length > 1) listReports(sent);
      if (sent.length < bundles.length) return post(bundles, sent);
      form.reset();
      if (bundles.length === 1) location.assign(pageOf(sent[0]));
    };
    cancel.onclick = () => request.abort();
    stop();
    form.classList.add("busy");
    show(0);
    request.send(body);
  }

  function send(entries) {
    done.hidden = true;
    const isLoneFile = entries.length === 1 && !entries[0].path.includes("/");
    const areArchives = entries.length > 0 && entries.every(({ path }) => ARCHIVE.test(path));
    if (isLoneFile || areArchives) return post(entries.map(({ path, file }) => ({ body: file, fileName: path })));
    const wanted = entries.filter(({ path }) => !LITTER.test(path));
    const kept = wanted.filter(({ path }) => !BULKY.test(path));
    if (kept.length === 0) return fail("There is nothing to send: the folder is empty, or holds only media and weights.");
    const tops = new Set(kept.map(({ path }) => path.split("/")[0]));
    const left = wanted.length - kept.length;
    const fileName = tops.size === 1 ? [...tops][0] : `${kept.length} files`;
    post([{ body: tar(kept), fileName, remark: left ? `Media and weights left out: ${left}.` : "" }]);
  }

  form.addEventListener("change", ({ target }) => {
    if (target.files?.length) send([...target.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
  });

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || form.classList.remove("over"));
  document.addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.remove("over");
    if (form.classList.contains("busy")) return;
    // The items are gone after the first await.
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? filesUnder(entry) : [{ path: file.name, file }];
    });
    try {
      send((await Promise.all(dropped)).flat());
    } catch (cause) {
      fail(`What you dropped could not be read: ${cause.message}`);
    }
  });
})();
